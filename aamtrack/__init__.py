"""Real-time face tracking with Active Appearance Models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aamtrack.version import VERSION

if TYPE_CHECKING:
    from aamtrack.api import fit as fit
    from aamtrack.api import track as track
    from aamtrack.errors import AamtrackError as AamtrackError
    from aamtrack.evaluation.evaluate import evaluate as evaluate
    from aamtrack.fitting.fitter import Fitter as Fitter
    from aamtrack.model.aam import Model as Model
    from aamtrack.model.storage import load_model as load_model
    from aamtrack.model.storage import save_model as save_model
    from aamtrack.results import Face as Face
    from aamtrack.results import Frame as Frame
    from aamtrack.summary.tables import summarize as summarize
    from aamtrack.tracking.tracker import Tracker as Tracker
    from aamtrack.training.family import train as train

__version__ = VERSION

# Each name loads on first use, so that `aamtrack --help` waits for no numerical library.
_HOMES = {
    "AamtrackError": "errors",
    "Face": "results",
    "Fitter": "fitting.fitter",
    "Frame": "results",
    "Model": "model.aam",
    "Tracker": "tracking.tracker",
    "fit": "api",
    "track": "api",
    "summarize": "summary.tables",
    "train": "training.family",
    "evaluate": "evaluation.evaluate",
    "load_model": "model.storage",
    "save_model": "model.storage",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'aamtrack' has no attribute {name!r}")
    return getattr(import_module(f"aamtrack.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
