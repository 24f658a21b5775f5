"""The model file: NumPy arrays and JSON metadata in one ``.npz``, with no pickle."""

import dataclasses
import tokenize
import typing
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from gr_rogue.errors import InputError
from gr_rogue.files import write_atomically

VERSION = 2
#: Above the paper's model for images of 10,000 columns.
MOST_BYTES = 512 << 20

_FORMAT = "gr-rogue model"
_Record = TypeVar("_Record")


def write_record(path: Path | str, record: Any) -> None:
    """Write nested dataclasses. Each array is named by its path, and all else goes to ``metadata``."""
    arrays: dict[str, Any] = {}
    metadata = {"format": _FORMAT, "version": VERSION, **_take_apart(record, "", arrays)}
    with write_atomically(path, "wb", private=True) as file:
        np.savez(file, metadata=np.frombuffer(msgspec.json.encode(metadata), np.uint8), **arrays)


def read_record(path: Path | str, kind: type[_Record], *, check: Callable[[_Record], None]) -> _Record:
    """Read what `write_record` wrote. `check` raises `ValueError` if the record is unsound."""
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as arrays, np.errstate(all="ignore"):  # type: ignore[arg-type]
                if sum(member.file_size for member in arrays.zip.infolist()) > MOST_BYTES:
                    raise InputError(f"it unpacks to more than {MOST_BYTES >> 20} MiB")
                metadata = msgspec.json.decode(arrays["metadata"].tobytes(), type=dict)
                if metadata["format"] != _FORMAT or metadata["version"] not in range(1, VERSION + 1):
                    raise InputError(
                        f"it has format version {metadata['version']}, and we read up to {VERSION}"
                    )
                if metadata["version"] == 1:
                    _from_version_1(metadata)
                record = _put_together(kind, metadata, "", arrays)
                check(record)
                return record
        except InputError as error:
            raise InputError(f"{path} cannot be used as a model: {error}") from None
        except _DAMAGE:
            raise InputError(
                f"{path} is not a gr-rogue model, or is damaged: `gr-rogue train` makes one"
            ) from None


#: What zipfile, NumPy and msgspec raise between them for bytes that are not what they claim to be.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, MemoryError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, tokenize.TokenError),
)


def _from_version_1(metadata: dict[str, Any]) -> None:
    """Release 0.1.0's default profile has another name now, and holds what is peculiar to it."""
    if metadata["profile"]["type"] == "DefaultProfile":
        metadata["profile"] |= {name: metadata[name] for name in ("small_site", "set_aside")}
        metadata["profile"]["type"] = "ExemplarProfile"


def _take_apart(record: Any, prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    metadata = {"type": type(record).__name__}
    for field in dataclasses.fields(record):
        value = getattr(record, field.name)
        if isinstance(value, np.ndarray):
            arrays[prefix + field.name] = value
        elif dataclasses.is_dataclass(value):
            metadata[field.name] = _take_apart(value, f"{prefix}{field.name}.", arrays)  # type: ignore[assignment]
        else:
            metadata[field.name] = value.item() if isinstance(value, np.generic) else value
    return metadata


def _put_together(kind: Any, metadata: Mapping[str, Any], prefix: str, arrays: Mapping[str, Any]) -> Any:
    """Build only the types that the fields' annotations name, whatever the file asks for."""
    kind = {option.__name__: option for option in typing.get_args(kind) or [kind]}[metadata["type"]]
    values = {}
    for field in dataclasses.fields(kind):
        name, options = field.name, typing.get_args(field.type) or [field.type]
        if prefix + name in arrays and name not in metadata:
            # NumPy 1 spells the annotation's last argument dtype[float32], and NumPy 2.5 float32.
            (precision,) = typing.get_args(options[-1]) or options[-1:]
            values[name] = np.ascontiguousarray(arrays[prefix + name].astype(precision, casting="equiv"))
        elif name not in metadata and field.default is not dataclasses.MISSING:
            # The field is newer than the file.
            continue
        elif dataclasses.is_dataclass(options[0]):
            values[name] = _put_together(field.type, metadata[name], f"{prefix}{name}.", arrays)
        else:
            values[name] = msgspec.convert(metadata[name], field.type)
    return kind(**values)
