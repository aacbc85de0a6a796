"""Run the tutorial, and rewrite its printed outputs and report.png. The picture needs Chromium."""

import io
import os
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from graphgoblin.cli import main

DOCS = Path(__file__).resolve().parent
TUTORIAL = DOCS / "tutorial.md"
BLOCK = re.compile(r"```(sh|python|text)\n(.*?)```", re.DOTALL)
PROGRESS = re.compile(r"^( *\d+ s  |Compiling for).*\n", re.MULTILINE)
BROWSER = """chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --hide-scrollbars"""


def refreshed(tutorial: str) -> str:
    """Run its code in this folder. Text blocks get the first paragraphs of the last output."""
    paragraphs: list[str] = []

    def run(block: re.Match[str]) -> str:
        language, content = block.groups()
        if language == "text":
            shown = "\n\n".join(paragraphs[: content.count("\n\n") + 1])
            return f"```text\n{shown}\n```"
        with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
            if language == "python":
                exec(content, {})
            elif (words := shlex.split(content.replace("\\\n", "")))[0] == "python":
                runpy.run_path(str(DOCS.parent / words[1]))
            elif status := command(words):
                raise RuntimeError(f"{content} ended with {status}:\n{output.getvalue()}")
        paragraphs[:] = PROGRESS.sub("", output.getvalue()).strip().split("\n\n")
        return block[0]

    return BLOCK.sub(run, tutorial)


def command(words: list[str]) -> object:
    """Its exit status."""
    try:
        with patch.object(sys, "argv", words):
            main()
    except SystemExit as stop:
        return stop.code
    return None


def screenshot(page: Path, picture: Path) -> None:
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags = [f"--user-data-dir={page.parent}/profile", "--window-size=1080,1000", *as_root]
    line = [*BROWSER.split(), *flags, f"--screenshot={picture}", page.as_uri()]
    subprocess.run(line, check=True, capture_output=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        TUTORIAL.write_text(refreshed(TUTORIAL.read_text("utf-8")), "utf-8")
        screenshot(Path(folder, "ranked.html"), DOCS / "report.png")
