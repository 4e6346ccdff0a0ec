import inspect
import os
import subprocess
import sys

import pytest

from aamtrack.kernels.precompile import LIST, parsed


def test_the_list_names_kernels_that_exist():
    """If this fails, run scripts/list_usual_kernels.py."""
    entries = [parsed(line.split(" ", 1)[1]) for line in LIST.read_text().splitlines()]
    assert entries
    assert [
        kernel for kernel, types in entries if len(inspect.signature(kernel.py_func).parameters) != len(types)
    ] == []


@pytest.mark.slow
def test_other_processes_compile_what_is_listed_and_a_bad_entry_is_tried_once(tmp_path):
    shape = "Array(float64, 2, 'C', False, aligned=True)"
    (tmp_path / "list").write_text(
        f"track kernels.geometry.bounds ({shape},)\n"
        f"fit kernels.geometry.distance ({shape}, {shape})\n"
        "track kernels.geometry.bounds (int64,)\n"
        "track kernels.geometry.bounds (float64,)\n"
        "track kernels.geometry.gone (int64,)\n"
    )
    code = """if True:
        import pathlib, numpy
        from aamtrack.kernels import geometry, precompile
        from aamtrack.progress import silent
        precompile.LIST = pathlib.Path("list")
        for _ in range(2):
            precompile.precompile(["track"], lambda *job: print(*job) or silent(*job))
        print(geometry.bounds(numpy.eye(2)), len(geometry.bounds.stats.cache_misses))
    """
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert output == "Compiling 3 kernels\n(0.0, 0.0, 1.0, 1.0) 0\n"
    assert not list(tmp_path.rglob("*distance*"))
