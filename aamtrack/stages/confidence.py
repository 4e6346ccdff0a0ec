"""The probability that a shape is within 8% of the object's size of the truth."""

from aamtrack.errors import AamtrackError
from aamtrack.model.aam import Model
from aamtrack.model.confidence import ConfidenceModel, sigmoid
from aamtrack.stages.descent import Modes
from aamtrack.stages.protocol import Estimate, FitState
from aamtrack.stages.view import View


class Confidence:
    """Rates the dense SIFT round the landmarks, by the cascade's network or else the logistic model."""

    features = "dsift"

    def __init__(self, model: Model) -> None:
        self._model = model
        self._rater = model.cascade.confidence if model.cascade else model.confidence
        self.ref_frame = (self._rater or model.scales[-1]).ref_frame
        self._modes = Modes(model.shape, self.ref_frame, model.cascade.confidence.modes if model.cascade else 0)

    def refine(self, view: View, estimate: Estimate, state: FitState) -> Estimate:
        shape, rater, cascade = estimate.shape, self._rater, self._model.cascade
        if rater is None:
            raise AamtrackError("this model has no confidence model: make it with aamtrack.train")
        patches = view.patches(shape, rater.offsets)
        if isinstance(rater, ConfidenceModel):
            return Estimate(shape, None, rater.confidence(patches, view.grey, self._model.shape, shape))
        assert cascade is not None
        odds, (slope, intercept) = rater(patches, self._modes.nearest(shape)[1]), cascade.calibration
        odds[0] = slope * odds.item(0) + intercept
        chances = sigmoid(odds.astype(float))
        return Estimate(shape, chances[1 : 1 + len(shape)] if len(odds) > len(shape) else None, chances.item(0))
