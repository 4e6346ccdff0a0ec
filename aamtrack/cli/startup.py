"""Ways to start faster that only a command may take, because they change its whole process."""

import gc
from importlib import import_module


def load_tracking_libraries() -> None:
    """Import what every fit needs. Call it after `options.use_one_math_thread`."""
    gc.disable()  # imports make many objects and no garbage
    import_module("aamtrack.tracking.tracker")
    gc.freeze()  # later collections, and the one at exit, pass these objects over
    gc.enable()
