"""Whether GNU Radio Companion finds the blocks, and making it find them."""

import shutil
import site
import subprocess
import sys
from pathlib import Path

from gnuradio import gr
from gnuradio.grc.core.Config import Config

import gr_rogue
from gr_rogue.errors import RogueError
from gr_rogue.files import write_atomically

_IMPORT = "import gr_rogue.blocks"
_DEFINITIONS = "rogue_*.block.yml"


def unseen_blocks() -> list[str]:
    """The names of the definitions that GRC cannot find, or finds in another release's version."""
    seen = _seen()
    return [
        path.name
        for path in _definitions()
        if seen.get(path.name) not in (path.read_text("utf-8"), _with_search_path(path))
    ]


def can_import() -> bool:
    """Whether the Python that runs GRC, and so its flowgraphs, can import the blocks."""
    prelude = _prelude() if any(_prelude() in text for text in _seen().values()) else ""
    probe = subprocess.run(
        [*_interpreter(), "-c", f"{prelude}{_IMPORT}; gr_rogue.blocks.listener"], capture_output=True, cwd="/"
    )
    return probe.returncode == 0


def install() -> Path:
    """Put the definitions in the user's own folder of GRC blocks, and return that folder.

    These copies tell a flowgraph where the package is, since GRC's Python cannot see into a virtual
    environment.
    """
    folder = Path(_config().hier_block_lib_dir)
    folder.mkdir(parents=True, exist_ok=True)
    for path in _definitions():
        with write_atomically(folder / path.name) as file:
            file.write(_with_search_path(path))
    return folder


def _config() -> Config:
    return Config(version=gr.version(), prefs=gr.prefs())


def _seen() -> dict[str, str]:
    """The text of each definition that GRC finds. Of two with one name, it takes the later."""
    return {
        path.name: path.read_text("utf-8")
        for folder in _config().block_paths
        for path in Path(folder).rglob(_DEFINITIONS)
        if path.is_file()
    }


def _definitions() -> list[Path]:
    """They lie in a checkout's ``grc``, or under the prefix that the package was installed to."""
    for parent in Path(gr_rogue.__file__).resolve().parents:
        for folder in ("grc", "share/gnuradio/grc/blocks"):
            if paths := sorted((parent / folder).glob(_DEFINITIONS)):
                return paths
    raise RogueError("this install has no GRC block definitions: install the package again")


def _prelude() -> str:
    folders = [Path(gr_rogue.__file__).resolve().parents[1]]
    if sys.prefix != sys.base_prefix:
        folders += [Path(folder) for folder in site.getsitepackages() if folder.startswith(sys.prefix)]
    return f"import sys; sys.path[:0] = {[str(f) for f in dict.fromkeys(folders) if f.is_dir()]!r}; "


def _with_search_path(path: Path) -> str:
    return path.read_text("utf-8").replace(f"imports: {_IMPORT}", f"imports: |-\n    {_prelude()}{_IMPORT}")


def _interpreter() -> list[str]:
    with Path(shutil.which("gnuradio-companion") or sys.executable).open("rb") as script:
        first_line = script.readline(1000).decode(errors="replace")
    return (
        first_line[2:].split() if first_line.startswith("#!") and "python" in first_line else [sys.executable]
    )
