import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from apriori_spark.cli import run

# At support 0.6 this has eight itemsets, and at confidence 0.8 one rule: Beer -> Diapers.
SHOP = """\
Bread Milk
Bread Diapers Beer Eggs
Milk Diapers Beer Coke
Bread Milk Diapers Beer
Bread Milk Diapers Coke
"""


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        """The lines of standard output, with single spaces."""
        return [" ".join(line.split()) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, which holds shop.txt."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.txt").write_text(SHOP)
    return tmp_path


@pytest.fixture
def root():
    return Path(__file__).parents[2]


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process. Words in `more` are passed as they are."""

    def call(line, *more):
        code = run([*line.split(), *map(str, more)])
        return Outcome(code, *capsys.readouterr())

    return call


@pytest.fixture
def mine(cli):
    return lambda options="", *more: cli(f"mine shop.txt --engine threads {options}", *more)


@pytest.fixture
def start():
    """Starts the program as a process of its own, and ends it after the test."""
    started = []

    def call(line, python=(), env=None, **streams):
        command = [sys.executable, *python, "-m", "apriori_spark", *line.split()]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
        started.append(subprocess.Popen(command, text=True, env=os.environ | (env or {}), **streams))
        return started[-1]

    yield call
    for process in started:
        process.kill()
        process.wait()
