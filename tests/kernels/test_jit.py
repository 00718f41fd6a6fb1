import os
import subprocess
import sys

import pytest

from apriori_spark.kernels import jit

PROGRAM = """
import logging, numpy
from apriori_spark.kernels.trie import count_kept
logging.basicConfig(level=logging.INFO)
print(count_kept(numpy.array([2, 1], "int32"), numpy.array([0, 1])))
"""


@pytest.mark.slow
def test_the_first_run_compiles_what_it_needs_and_says_so(tmp_path):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True)
        for _ in range(2)
    )

    assert first.stdout == second.stdout == "[2 0]\n"
    assert "Compiling" in first.stderr
    assert "Compiling" not in second.stderr
    assert [index.name.split("-")[0] for index in tmp_path.rglob("*.nbi")] == ["trie.count_kept"]


def test_an_unwritable_cache_folder_is_passed_over(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file" / "cache"))
    folder = jit.cache_folder.__wrapped__()
    assert folder.is_dir()
    assert tmp_path not in folder.parents
