"""The docs build as a site, in which a dead link or anchor is an error."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import graphgoblin as gg

pytest.importorskip("mkdocstrings", reason="needs the extra 'docs'")
ROOT = Path(__file__).parents[1]


def build(root, site):
    line = [sys.executable, "-m", "mkdocs", "build", "--site-dir", site]
    return subprocess.run(line, cwd=root, capture_output=True, text=True)


def test_the_site_builds_with_every_public_name(tmp_path):
    built = build(ROOT, tmp_path)
    assert built.returncode == 0, built.stderr
    reference = (tmp_path / "api.html").read_text("utf-8")
    assert reference.count("Reach that coverage in each class") >= 4
    for module in (gg, gg.sklearn, gg.tasks):
        for name in module.__all__:
            assert f'id="{module.__name__}.{name}"' in reference


def test_dead_links_and_anchors_fail_the_build(tmp_path):
    shutil.copytree(ROOT / "docs/site", tmp_path / "docs/site")
    shutil.copy(ROOT / "LICENSE", tmp_path)
    settings = (ROOT / "mkdocs.yml").read_text("utf-8").split("\n\n")
    kept = [part for part in settings if not part.startswith(("nav:", "plugins:"))]
    (tmp_path / "mkdocs.yml").write_text("\n\n".join(kept))
    (tmp_path / "README.md").write_text("[a](docs/page.md) [b](docs/lost.md) [c](docs/page.md#no)")
    (tmp_path / "docs/page.md").write_text("# Page\n[d](../README.md#gone) [e](#page)")
    built = build(tmp_path, tmp_path / "site")
    warnings = [line for line in built.stderr.splitlines() if line.startswith("WARNING")]
    assert (built.returncode, len(warnings)) == (1, 3)
    assert all(link in built.stderr for link in ("lost.md", "#no", "#gone"))
