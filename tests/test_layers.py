"""The layers are as the page on the architecture lists them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_package_imports_only_from_those_above_it():
    table = (ROOT / "docs/architecture.md").read_text("utf-8").split("\n## ")[1]
    cells = " ".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE))
    layers = re.findall(r"`(\w+)`", cells)
    files = list((ROOT / "src/graphgoblin").glob("*/**/*.py"))
    assert len(files) > len(layers) > 10
    for file in files:
        layer = file.relative_to(ROOT / "src/graphgoblin").parts[0]
        imports = re.findall(r"from graphgoblin(?:\.(\w+)| import (.*))", file.read_text("utf-8"))
        used = {name for dotted, listed in imports for name in (dotted or listed).split(", ")}
        assert not used & set(layers[layers.index(layer) + 1 :]), file
