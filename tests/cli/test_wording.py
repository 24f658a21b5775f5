"""A user's mistake gets one sentence that names its cause."""

import pytest


@pytest.mark.parametrize(
    ("words", "status", "sentence"),
    [
        ("lisen x", 2, "there is no command lisen: did you mean listen?"),
        ("listen x --frq 433M", 2, "there is no option --frq: did you mean --freq?"),
        ("listen x --freq 433.92", 2, "--freq: 433.92 has no unit: write it like 433.92M"),
        ("listen x --freq 400M:470", 2, "--freq: 470 has no unit: write it like 470M"),
        ("hub file", 2, "--site is missing: see --help"),
        ("export site", 2, "WHAT is missing: give one of observations, emitters, "),
        ("demo --seed x", 2, "--seed: 'x' is not a whole number"),
        ("name site E1 my sensor", 2, "'sensor' is more than this command takes: put quotes"),
        ("score folder file", 1, "folder is a folder, where a file is needed"),
        ("simulate demo -o file", 1, "file is a file, where a folder is needed"),
        ("train file -o none/model.npz", 1, "none/model.npz: there is no folder none"),
    ],
)
def test_a_mistake_is_named(run, tmp_path, monkeypatch, words, status, sentence):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").write_text("1,2\n2,3\n")
    (line,) = run(*words.split(), status=status).stderr.splitlines()
    assert line.startswith(f"gr-rogue: {sentence}")


def test_a_line_that_a_log_repeats_is_not_blamed_on_a_new_site(run, tmp_path):
    (tmp_path / "log").write_text('{"listener": "a", "time": 1.8e9, "carrier_hz": 4e8, "power_db": -3}\n' * 2)
    said = run("hub", tmp_path / "log", "--site", tmp_path / "site").stderr
    assert "has 1 observation and 0 emitters" in said
    assert "left out 1 report that repeated an earlier one" in said
