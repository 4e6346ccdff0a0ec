"""Write aamtrack/kernels/usual.txt: the kernels that the commands call with the bundled model, largest first.

Run it after adding a kernel or changing one's arguments.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2

from aamtrack.bundle import DEMO_VIDEOS
from aamtrack.kernels.precompile import LIST, parsed
from aamtrack.sources.video import VideoFile

# With a full cache a process loads only the kernels that Python calls, and not those that they call in turn.
RECORDER = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from aamtrack.cli import app
from aamtrack.kernels import precompile
precompile.precompile = lambda *arguments: None
app(sys.argv[1:], standalone_mode=False)
gc.unfreeze()
for kernel in gc.get_objects():
    if issubclass(type(kernel), Dispatcher) and kernel.__module__.startswith("aamtrack."):
        for signature in kernel.signatures:
            print(f"{kernel.__module__.removeprefix('aamtrack.')}.{kernel.__name__} {signature!r}")
"""


def called(*arguments: object) -> set[str]:
    for _ in range(2):
        lines = subprocess.check_output([sys.executable, "-c", RECORDER, *map(str, arguments)], text=True)
    return set(lines.splitlines())


def code_size(entry: str) -> int:
    """A stand-in for the time that a kernel takes to compile."""
    kernel, signature = parsed(entry)
    return kernel._cache.path(signature, kernel.targetctx.codegen()).stat().st_size


def main() -> None:
    clip = DEMO_VIDEOS / "two_faces.mp4"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cv2.imwrite(str(folder / "a.jpg"), next(iter(VideoFile(clip))).bgr)
        track = called("track", clip, "--csv", folder / "a.csv", "--columns", "all")
        uses = {
            "track": track,
            "fit": called("fit", folder / "a.jpg", "--csv", folder / "a.csv"),
            "overlay": called("track", clip, "--video", folder / "a.mp4") - track,
        }
    entries = sorted(set().union(*uses.values()), key=lambda entry: (-code_size(entry), entry))
    LIST.write_text("".join(f"{','.join(u for u in uses if entry in uses[u])} {entry}\n" for entry in entries))


if __name__ == "__main__":
    main()
