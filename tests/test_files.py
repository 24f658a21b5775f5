import pytest

from gr_rogue.files import write_atomically


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), write_atomically(path) as file:
        file.write(f"new {1 / 0}")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("table.csv", "old")]


def test_a_private_file_is_its_owners_alone(tmp_path):
    with write_atomically(tmp_path / "model", "wb", private=True) as file:
        file.write(b"secret")
    assert (tmp_path / "model").stat().st_mode & 0o077 == 0
