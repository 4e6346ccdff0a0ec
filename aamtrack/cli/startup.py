"""Ways to start faster and smaller that only a command may take, because they change its whole process."""

import gc
import sys
from contextlib import suppress
from importlib import import_module


def load_tracking_libraries() -> None:
    """Import what every fit needs. Call it after `options.use_one_math_thread`."""
    gc.disable()  # imports make many objects and no garbage
    # This part of Numba would load all of SciPy's linear algebra only to learn whether it is installed.
    hide = "scipy.linalg" not in sys.modules
    if hide:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
    try:
        with suppress(ImportError):
            import_module("numba.np.arraymath")
    finally:
        if hide:
            del sys.modules["scipy.linalg"]
    import_module("aamtrack.tracking.tracker")
    gc.freeze()  # later collections, and the one at exit, pass these objects over
    gc.enable()
