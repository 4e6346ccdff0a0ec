"""Ways to start faster that only a command may take, because they change its whole process."""

import gc
from functools import partial
from importlib import import_module
from pathlib import Path

from aamtrack.cli.progress import progress


def load_tracking_libraries() -> None:
    """Import what every fit needs. Call it after `options.use_one_math_thread`."""
    gc.disable()  # imports make many objects and no garbage
    import_module("aamtrack.tracking.tracker")
    gc.freeze()  # later collections, and the one at exit, pass these objects over
    gc.enable()


def compile_kernels(model: str | Path | None, use: str, overlay: bool = False) -> None:
    """On the first run, compile what the bundled model needs on all cores. Other models compile as they go."""
    from aamtrack.kernels.precompile import precompile

    if model is None:
        precompile([use, "overlay"] if overlay else [use], partial(progress, log_seconds=2.0))
