"""Installing with CMake, missing libraries, other platforms, and the services' units."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import msgspec
import pytest

from gr_rogue import requirements

ROOT = Path(__file__).parents[1]
needs_cmake = pytest.mark.skipif(not shutil.which("cmake") or not shutil.which("make"), reason="no CMake")


def call(*words, **environment):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | environment
    words = [str(word) for word in words]
    return subprocess.run(words, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def bare_python(folder, *borrowed):
    """Make a Python that has only these packages."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": folder}))
    for name in borrowed:
        (packages / name).symlink_to(Path(__import__(name).__file__).parent)
    return folder / "bin" / "python3"


def test_the_libraries_that_are_looked_for_are_those_that_pip_installs():
    project = msgspec.toml.decode((ROOT / "pyproject.toml").read_bytes())["project"]
    assert sorted(requirements.LIBRARIES) == sorted(project["dependencies"])
    assert requirements.fault() is None


def test_a_library_that_is_too_old_is_named_with_a_command_that_keeps_numpy(monkeypatch):
    import numpy

    monkeypatch.setattr(requirements, "LIBRARIES", ("click>=8.1", "scipy>=100.2"))
    cause, remedy = requirements.library_fault()
    assert cause.startswith("scipy:")
    assert shlex.split(remedy)[-2:] == ["scipy>=100.2", f"numpy=={numpy.__version__[0]}.*"]


@needs_cmake
def test_cmake_passes_over_a_python_without_gnu_radio_and_has_a_test_target(tmp_path):
    bare = bare_python(tmp_path / "bare")
    path = os.pathsep.join([str(bare.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    done = call("cmake", "-S", ROOT, "-B", tmp_path / "build", PATH=path)
    assert done.returncode == 0
    assert "Warning" not in done.stdout
    assert (
        (tmp_path / "build/apps/gr-rogue").read_text().startswith(f"#!{Path(sys.executable).parent}/python")
    )
    assert "pytest" in call("ctest", "--test-dir", tmp_path / "build", "--show-only", "--verbose").stdout


@needs_cmake
@pytest.mark.parametrize("borrowed", [(), ("click",)])
def test_after_a_cmake_install_everything_names_what_is_missing_and_uninstall_leaves_nothing(
    tmp_path, borrowed
):
    python, prefix, build = bare_python(tmp_path / "bare", *borrowed), tmp_path / "bare", tmp_path / "build"
    before = set(prefix.rglob("*.*"))
    options = (f"-DPython3_EXECUTABLE={python}", f"-DCMAKE_INSTALL_PREFIX={prefix}")
    configured = " ".join(call("cmake", "-S", ROOT, "-B", build, *options).stdout.split())
    assert "apt install gnuradio" in configured
    assert call("cmake", "--install", build).returncode == 0
    commands = [call(prefix / "bin/gr-rogue", *words) for words in (["doctor"], ["listen", "-"])]
    assert [done.returncode for done in commands] == [1, 1]
    assert commands[1].stdout.count("\n") == 1
    for said in (configured, *(done.stdout for done in commands)):
        assert re.search(rf"{python} -m pip install .*'msgspec\[toml\]>=", said)

    assert call("cmake", "--build", build, "--target", "uninstall").returncode == 0
    assert {path for path in set(prefix.rglob("*.*")) - before if path.is_file()} == set()
    assert not [*prefix.rglob("gr_rogue"), *prefix.glob("bin/*rogue*")]


@pytest.mark.parametrize(
    ("system", "largest"), [("win32", 2**63 - 1), ("darwin", 2**63 - 1), ("linux", 2**31 - 1)]
)
def test_another_platform_is_refused_in_one_line(run, monkeypatch, system, largest):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        patch.setattr(sys, "maxsize", largest)
        said = run("doctor", status=1).stderr
    assert re.fullmatch(r"gr-rogue: it runs only on 64-bit Linux, and this is .*\n", said)


def on_path(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize(("program", "answer"), [("uname", "Darwin"), ("getconf", "32")])
def test_the_run_script_refuses_another_platform_before_it_installs_anything(tmp_path, program, answer):
    script = shutil.copy(ROOT / "run", tmp_path)
    done = call(script, "--version", PATH=on_path(tmp_path, program, f"echo {answer}"))
    assert done.returncode == 1
    assert re.fullmatch(rf"run: .*only on 64-bit Linux.*{answer}.*\n", done.stdout)


@pytest.mark.parametrize("is_set", ["yes", "no"])
def test_a_listeners_service_waits_for_the_clock_but_not_for_ever(tmp_path, is_set):
    unit = (ROOT / "deploy" / "gr-rogue-listener@.service").read_text()
    assert not re.search(r"^\w+=.*time-sync", unit, re.MULTILINE)
    prefix, limit_s, wait = re.search(
        r"^ExecStartPre=(\W*)/usr/bin/timeout (\d+) (.*)", unit, re.MULTILINE
    ).groups()
    # The dash lets the service start after a failure, and systemd allows the start 90 s.
    assert "-" in prefix
    assert int(limit_s) < 90
    path = on_path(tmp_path, "timedatectl", f"echo NTPSynchronized={is_set}")
    assert call(
        "timeout", 30 if is_set == "yes" else 0.3, *shlex.split(wait), PATH=path
    ).returncode == 124 * (is_set == "no")
