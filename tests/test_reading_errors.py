"""The errors here are msgspec's own, so that a change in its wording shows."""

from typing import Annotated, Literal

import msgspec
import pytest
from msgspec import Meta, Struct

from gr_rogue.formats.causes import cause_of


class Inner(Struct, forbid_unknown_fields=True):
    rate: Annotated[float, Meta(ge=1, lt=1e9)] | None


class Outer(Struct):
    name: Annotated[str, Meta(min_length=1, max_length=3)] = "a"
    keying: Literal["ook"] = "ook"
    pair: tuple[int, int] = (1, 2)
    parts: list[Inner] = []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", "it must be a group of fields, and is a list"),
        ('{"parts": [{}]}', "`parts[0]` has no `rate`"),
        ('{"parts": [{"rat": 1}]}', "`parts[0]` has the unknown field `rat`"),
        ('{"parts": [{"rate": "x"}]}', "`parts[0].rate` must be a number, and is text"),
        ('{"parts": [{"rate": 0}]}', "`parts[0].rate` must be at least 1"),
        ('{"parts": [{"rate": 1e9}]}', "`parts[0].rate` must be below 1e+09"),
        ('{"parts": [{"rate": 1e999}]}', "`parts[0].rate` is too large a number"),
        ('{"name": ""}', "`name` must have at least 1 character"),
        ('{"name": "long"}', "`name` must have at most 3 characters"),
        ('{"pair": [1]}', "`pair` must have just 2 items"),
        ('{"keying": "am"}', "`keying` cannot be 'am'"),
    ],
)
def test_a_cause_names_the_field_and_what_it_should_be(text, cause):
    with pytest.raises(msgspec.DecodeError) as caught:
        msgspec.json.decode(text, type=Outer)
    assert cause_of(caught.value) == cause


def test_a_fault_in_toml_has_its_place():
    with pytest.raises(msgspec.DecodeError) as caught:
        msgspec.toml.decode("a = 1\nb = two\n")
    assert cause_of(caught.value) == "it is not TOML at line 2, column 5: invalid value"
