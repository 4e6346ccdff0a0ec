"""Each test runs a copy of the cache's code in new processes, as a user's runs before and after an upgrade."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import aamtrack

pytestmark = pytest.mark.slow
HEAD = "from aamtrack.kernels.jit import kernel\n"


@pytest.fixture
def kernels(tmp_path):
    (folder := tmp_path / "aamtrack" / "kernels").mkdir(parents=True)
    for name in ("__init__.py", "kernels/__init__.py", "kernels/jit.py", "kernels/cache.py", "version.py"):
        shutil.copy(Path(aamtrack.__file__).parent / name, folder.parent / name)
    (folder / "constants.py").write_text("STEP = 1\n")
    (folder / "inner.py").write_text(HEAD + "from aamtrack.kernels import constants\n" + kernel("g", "constants.STEP"))
    (folder / "outer.py").write_text(HEAD + "from aamtrack.kernels.inner import g\n" + kernel("f", "g(x)"))
    return folder


def kernel(name, term):
    return f"@kernel\ndef {name}(x):\n    return x + {term}\n"


def run(kernels, **variables):
    """The kernel's result, and whether it was compiled."""
    code = "from aamtrack.kernels.outer import f; print(f(10), len(f.stats.cache_misses))"
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONPATH": ""} | variables
    output = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=kernels.parents[1], env=environment)
    return tuple(map(int, output.split()))


def test_a_change_to_what_a_kernel_imports_or_to_the_processor_compiles_it_again(kernels):
    assert run(kernels) == (21, True)
    (kernels / "unrelated.py").write_text("STEP = 5\n")
    assert run(kernels) == (21, False)
    (kernels / "constants.py").write_text("STEP = 2\n")
    assert run(kernels) == (22, True)
    assert len(list(kernels.rglob("*.nbc"))) == 2
    assert run(kernels, NUMBA_CPU_NAME="generic") == (22, True)


def test_an_empty_or_unwritable_file_costs_a_compile(kernels):
    run(kernels)
    inner, outer = sorted(kernels.rglob("*.nbc"))
    outer.write_bytes(b"")
    inner.unlink()
    inner.mkdir()
    assert run(kernels) == (21, True)
    assert run(kernels) == (21, False)
