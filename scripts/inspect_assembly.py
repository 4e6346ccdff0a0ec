"""Compile the hot kernels for another CPU, and count the instructions of each one's busiest inner loop."""

import argparse
import re

import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core.caching import NullCache

from aamtrack.kernels import convolution, crop, dsift, network, sampling, simd_int

TARGETS = {"neon": ("aarch64-unknown-linux-gnu", "apple-m1"), "avx2": ("x86_64-unknown-linux-gnu", "haswell")}
_MULTIPLY = re.compile(r"\s(smlal|smull|mla|mul|fmla|fmul|vpmaddwd|vfn?madd|vmul)\w*[\s.].*\b(v|[xy]mm)\d")


def kernels() -> dict:
    """Each with arguments of its types."""

    def array(dimensions, kind=np.float32):
        return np.zeros((1,) * dimensions, kind)

    points, bytes_, whole = array(2, float), array(1, np.int8), array(2, np.int64)
    return {
        convolution.convolve: (array(4, np.int16), 1, 1, array(1, np.int16), array(3), 0.0),
        network.run_layers: (array(2), array(1, float), whole, bytes_, array(3)),
        crop.warp: (array(2, np.int32), *[1.0] * 6, 1, 1),
        dsift._votes: (array(2), 1),
        dsift.dsift: (array(2),),
        sampling.sample: (array(3), 2, points, points),
    }


def assembly(kernel, arguments: tuple, target: str) -> str:
    types = tuple(map(numba.typeof, arguments))
    fresh = numba.njit(types, fastmath=kernel.targetoptions["fastmath"], error_model="numpy")(kernel.py_func)
    # Counting references has already been lowered for x86, and lies outside the loops.
    module = llvm.parse_assembly(
        re.sub(r"(tail )?call i8 @llvm.x86.atomic.*", "add i8 0, 0", fresh.inspect_llvm(types))
    )
    module.triple, cpu = TARGETS[target]
    machine = llvm.Target.from_triple(module.triple).create_target_machine(cpu, opt=3)
    module.data_layout = str(machine.target_data)
    return machine.emit_assembly(module)


def busiest_loop(text: str) -> list[str]:
    """Of the blocks that jump back to their own start, the one with the most vector products."""
    blocks = re.findall(r"^(\.LBB\w+):\n((?:\t.*\n)*?\t.*\1\n)", text, re.M)
    loops = [[line for line in body.splitlines() if not line.startswith("\t.")] for _, body in blocks]
    return max(loops, key=lambda lines: sum(bool(_MULTIPLY.search(line)) for line in lines), default=[])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--show", action="store_true", help="print the loops")
    args = parser.parse_args()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    simd_int.WIDENING = args.target == "neon"
    for module in (convolution, crop, dsift, network, sampling):  # what is kept on disk is in this CPU's form
        for kernel in filter(numba.extending.is_jitted, vars(module).values()):
            kernel._cache = NullCache()
    for kernel, arguments in kernels().items():
        loop = busiest_loop(assembly(kernel, arguments, args.target))
        products = sum(bool(_MULTIPLY.search(line)) for line in loop)
        print(f"{kernel.__name__}: {len(loop)} instructions, {products} of them products", *loop * args.show, sep="\n")


if __name__ == "__main__":
    main()
