"""The manual's commands work as they are written, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from gr_rogue.cli import root

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a radio, a broker, a service, a download or a long time, or never end. Other tests run such.
ONLY_PARSED = re.compile(r"rtl=|--broker|listen -|/var/|^(serve|reproduce|doctor|demo)|town")
# These are slow, and the tests of the examples run them under other names.
RUN_ELSEWHERE = re.compile(r"--samples -o street|^monitor street/")


def commands(page):
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            found = re.search(
                r"(?:^|[ /])(?:gr-rogue|run) (?!test|grc|install|--version|\./run)([a-z][^|&]*)",
                line.partition(" #")[0],
            )
            if found and not line.startswith(("useradd", "install")):
                yield found[1].strip()


@pytest.mark.parametrize("line", sorted({line for page in PAGES for line in commands(page)}))
def test_each_command_has_the_flags_that_the_manual_gives_it(line):
    name, *words = shlex.split(line)
    context = click.Context(root.get_command(None, name))
    values, surplus, _ = context.command.make_parser(context).parse_args(words)
    assert (surplus, bool(values) or not words) == ([], True)


def test_the_manual_can_be_followed(tmp_path, monkeypatch, run):
    def follow(page):
        for line in commands(page):
            if not (ONLY_PARSED.search(line) or RUN_ELSEWHERE.search(line)):
                run(*(path for word in shlex.split(line) for path in sorted(Path().glob(word)) or [word]))

    monkeypatch.chdir(tmp_path)
    first = ROOT / "docs" / "getting-started.md"
    follow(first)
    assert Path("alerts.csv").read_text().count(",rogue,") == 3
    # The other pages speak of the reader's own files.
    for made, names in (
        ("features.csv", ("rows.csv", "new.csv")),
        ("one/L1.sigmf-data", ("g001_433.92M_250k.cu8", "capture.bin")),
    ):
        for name in names:
            shutil.copy(made, name)
    for page in PAGES:
        if page != first:
            follow(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
