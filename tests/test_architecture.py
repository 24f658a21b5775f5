"""Data flows one way through the folders, and heavy libraries load only when they are used."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gr_rogue

PACKAGE = Path(gr_rogue.__file__).parent
COMMON = {
    "errors",
    "files",
    "jit",
    "processes",
    "records",
    "ranges",
    "quantities",
    "requirements",
    "sorting",
    "formats",
    "__version__",
}
STAGES = {"radio", "tracking", "learning"}
MAY_IMPORT = {
    **{
        folder: set()
        for folder in (*STAGES, *COMMON, "__init__", "network", "simulation", "hints", "hunting")
    },
    "judging": {"learning"},
    "site": {"tracking", "learning", "judging", "hints", "hunting"},
    "notifying": {"site", "network"},
    "reproduction": {"tracking", "learning", "simulation"},
    "web": {"site", "hints", *STAGES},
    "pipelines": {"hunting", "site", "network", *STAGES},
    "blocks": {"pipelines", "judging", "site", "network", "gnuradio", *STAGES},
    "flowgraphs": {"blocks", "pipelines", "gnuradio"},
    "cli": {
        "flowgraphs",
        "hunting",
        "notifying",
        "pipelines",
        "web",
        "site",
        "network",
        "simulation",
        "reproduction",
        *STAGES,
    },
}
#: It loads GNU Radio only when it runs as a process of its own.
RADIO_PROCESS = PACKAGE / "radio" / "devices" / "osmosdr_process.py"


def imported_by(source):
    """The folders that `source` imports, or names in a string as it would to run one in another process."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            for names in re.findall(r"\bgr_rogue(?:[./]| import )(\w+(?:, \w+)*)", node.value):
                yield from MAY_IMPORT.keys() & names.split(", ")
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for top, _, rest in ((prefix + alias.name).partition(".") for alias in node.names):
                if top == "gr_rogue" and rest:
                    yield rest.partition(".")[0]
                elif top in ("gnuradio", "pmt", "osmosdr"):
                    yield "gnuradio"


@pytest.mark.parametrize(
    "source",
    [
        "from gr_rogue.cli import main",
        "from gr_rogue import cli",
        "run([python, '-m', 'gr_rogue.cli.precompile'])",
        "run([python, '-c', 'import sys, gr_rogue.cli; sys.exit()'])",
        "run([python, '-c', 'from gr_rogue import nothing, cli'])",
        "import_module(f'gr_rogue.cli.{name}')",
    ],
)
def test_a_dependency_is_seen_however_it_is_written(source):
    assert set(imported_by(f"'A docstring may mention gr_rogue.web.'\n{source}")) == {"cli"}


def test_each_folder_imports_only_those_below_it():
    breaches = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in PACKAGE.rglob("*.py")
        for folder in [path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for name in set(imported_by(path.read_text())) - MAY_IMPORT[folder] - COMMON - {folder}
        if (path, name) != (RADIO_PROCESS, "gnuradio")
    ]
    assert breaches == []


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("from gr_rogue.cli import main; main(['--help'])", "numpy gnuradio rich"),
        ("import gr_rogue.site.hub", "gnuradio sklearn matplotlib flask paho"),
        ("import gr_rogue.pipelines.listeners", "gnuradio pmt osmosdr sklearn matplotlib flask paho"),
        ("import gr_rogue.blocks.listener", "sklearn matplotlib flask paho"),
    ],
)
def test_heavy_libraries_load_only_when_used(program, unwanted):
    script = f"{program}; import sys; print(sys.modules.keys() & {unwanted.split()}, file=sys.stderr)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == "set()\n"


def test_our_modules_are_imported_in_the_one_form_that_the_cache_of_compiled_code_follows():
    others = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for stage in STAGES
        for path in (PACKAGE / stage).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if (isinstance(node, ast.ImportFrom) and node.level)
        or (isinstance(node, ast.Import) and node.names[0].name.startswith("gr_rogue"))
    ]
    assert others == []


def test_only_the_store_and_the_spool_speak_sql():
    sql = re.compile(r"sqlite3|\b(SELECT|INSERT|UPDATE|DELETE|PRAGMA) |\._database\b")
    speakers = {
        str(path.relative_to(PACKAGE)) for path in PACKAGE.rglob("*.py") if sql.search(path.read_text())
    }
    assert {path for path in speakers if not path.startswith("site/store/")} == {"network/spool.py"}
