"""Each block's GRC definition against its class."""

import ast
import inspect
import re
from pathlib import Path

import pytest
import yaml

from gr_rogue import blocks

FOLDER = Path(__file__).parents[2] / "grc"
#: A function cannot be typed into GRC.
PYTHON_ONLY = {"on_burst"}


def default_of(parameter):
    is_text = parameter["dtype"] in ("string", "file_open", "file_save", "dir_select")
    return parameter["default"] if is_text else ast.literal_eval(str(parameter["default"]))


def test_every_definition_has_a_block():
    assert sorted(path.name for path in FOLDER.iterdir()) == [
        f"rogue_{name}.block.yml" for name in blocks.__all__
    ]


@pytest.mark.parametrize("name", blocks.__all__)
def test_definition_agrees_with_the_constructor(name):
    definition = yaml.safe_load((FOLDER / f"rogue_{name}.block.yml").read_text())
    block = getattr(blocks, name)
    expected = {key: p for key, p in inspect.signature(block).parameters.items() if key not in PYTHON_ONLY}
    parameters = {parameter["id"]: parameter for parameter in definition["parameters"]}
    parameters.pop("gui_hint", None)
    make = definition["templates"]["make"]

    assert (definition["id"], definition["category"]) == (f"rogue_{name}", "[Rogue]")
    assert len(definition["documentation"]) > 100
    assert make.startswith(f"gr_rogue.blocks.{name}(")
    assert make.endswith("\nself.${id}.set_flowgraph(self)")
    assert callable(block.set_flowgraph)
    assert set(re.findall(r"(\w+)=\$\{\1}", make)) == parameters.keys() == expected.keys()
    for key, parameter in expected.items():
        assert parameter.kind is parameter.KEYWORD_ONLY
        # Where None picks a value, the definition may show that value.
        if parameter.default not in (parameter.empty, None):
            assert default_of(parameters[key]) == parameter.default
    for callback in definition["templates"].get("callbacks", ()):
        assert callable(getattr(block, callback.partition("(")[0]))
