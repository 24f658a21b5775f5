"""What gr-rogue needs of a machine, and the command that gets what is missing.

This needs nothing but Python itself. CMake runs it as a script.
"""

import platform
import re
import shlex
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

#: As pyproject.toml has them. CMake installs neither that file nor these.
LIBRARIES = (
    "apprise>=1.9",
    "click>=8.1",
    "contourpy>=1.0",
    "flask>=2.2",
    "matplotlib>=3.5",
    "msgspec[toml]>=0.18",
    "numba>=0.59",
    "numpy>=1.22",
    "paho-mqtt>=2.0",
    "prometheus-client>=0.23",
    "pyfftw>=0.13",
    "python-dateutil>=2.8",
    "requests>=2.28",
    "rich>=13",
    "scikit-learn>=1.2",
    "scipy>=1.10",
    "waitress>=3.0",
)


def platform_fault() -> str | None:
    """Say why gr-rogue cannot run on this machine, if it cannot."""
    # A Raspberry Pi may run a 32-bit system on a 64-bit kernel, so it is Python that counts.
    bits = 64 if sys.maxsize > 2**32 else 32
    if sys.platform == "linux" and bits == 64:
        return None
    remedy = (
        "install a 64-bit system" if sys.platform == "linux" else "use a Linux machine or virtual machine"
    )
    return f"it runs only on 64-bit Linux, and this is {bits}-bit {platform.system()}: {remedy}"


def missing_libraries() -> list[str]:
    """Those of `LIBRARIES` that this Python lacks, or has in too old a version."""
    return [
        library for library in LIBRARIES if _installed(_name(library)) < _version(library.partition(">=")[2])
    ]


def library_fault() -> tuple[str, str] | None:
    """Name the libraries that are missing, and the command that gets them."""
    if not (missing := missing_libraries()):
        return None
    words = [sys.executable, "-m", "pip", "install"]
    is_managed = (Path(sysconfig.get_path("stdlib")) / "EXTERNALLY-MANAGED").exists()
    if is_managed and sys.prefix == sys.base_prefix:
        # Despite the flag's name, this leaves the system's own packages as they are.
        words += ["--user", "--break-system-packages"]
    words += missing
    if numpy := _installed("numpy"):
        # GNU Radio was built for one major version of NumPy.
        words.append(f"numpy=={numpy[0]}.*")
    command = (
        shlex.join(words) if find_spec("pip") else f"sudo apt install python3-pip && {shlex.join(words)}"
    )
    return f"{', '.join(map(_name, missing))}: missing or too old", f"Run: {command}"


def fault() -> str | None:
    """One line on what stops gr-rogue from running here, if anything does."""
    return platform_fault() or ". ".join(library_fault() or ()) or None


def _installed(name: str) -> tuple[int, ...]:
    from importlib import metadata

    try:
        return _version(metadata.version(name))
    except metadata.PackageNotFoundError:
        return ()


def _name(requirement: str) -> str:
    return re.split(r"[\[>]", requirement)[0]


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:3]))


if __name__ == "__main__":
    sys.exit(fault())
