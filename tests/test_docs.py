"""Every `python` and `bash` block in the manual runs, a page at a time, from a folder with `examples/`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))


def blocks(page):
    return re.findall(r"^```(python|bash)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euc", script], env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    return done.stdout


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for folder in ("examples", "conf", "jobs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in [ROOT / "README.md", *PAGES] if blocks(page)], ids=lambda page: page.name
)
def test_examples_run(page, checkout, spark):
    names = {}
    for language, code in blocks(page):
        if language == "bash":
            shell(code)
        else:
            exec(compile(code, page.name, "exec"), names)


@pytest.mark.slow
def test_the_first_command_of_the_readme_gives_what_it_shows(checkout):
    readme = (ROOT / "README.md").read_text()
    command = re.search(r"\.venv/bin/(apriori-spark mine .*)", readme)[1]
    shown = re.search(r"^```text\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)[1]

    printed = [line.split() for line in shell(command).splitlines()]

    assert [line for line in shown.splitlines() if "─" not in line and line.split() not in printed] == []
    assert (checkout / "run" / "run.json").exists()
    assert "tonic water" in (checkout / "report.html").read_text()


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
