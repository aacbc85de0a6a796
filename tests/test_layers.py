"""The layers are as the page on the architecture lists them."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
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


def test_no_modules_import_each_other_in_a_circle():
    def name(file):
        return ".".join(file.relative_to(ROOT / "src").with_suffix("").parts)

    files = {name(file).removesuffix(".__init__"): file for file in ROOT.glob("src/**/*.py")}
    imports = {
        module: {
            whole if (whole := f"{node.module}.{alias.name}") in files else node.module
            for node in ast.walk(ast.parse(file.read_text("utf-8")))
            if isinstance(node, ast.ImportFrom) and node.module in files
            for alias in node.names
        }
        for module, file in files.items()
    }
    assert "graphgoblin.io.log" in imports["graphgoblin.io.loading"]
    TopologicalSorter(imports).prepare()  # Its error names the modules of a circle.


def test_no_two_classes_share_a_name():
    source = "\n".join(file.read_text("utf-8") for file in ROOT.glob("src/**/*.py"))
    counts = Counter(re.findall(r"^class (\w+)", source, re.MULTILINE))
    assert counts.most_common(1)[0][1] == 1, counts.most_common(3)
