"""Telling a good fit from a lost one, in the same way for every kind of trained model."""

from dataclasses import dataclass, field

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.shape import ShapeModel
from aamtrack.kernels.linear import combine, project
from aamtrack.model.window import WindowFilter
from aamtrack.tags import stored_as

SUCCESS = 0.5  # the least confidence of a successful fit
_FLAT = 0.05  # the length of a patch's pattern below which it is mostly noise


def sigmoid(log_odds: Floats | float) -> Floats:
    """The probability, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def as_evidence(log_odds: Floats | float) -> Floats:
    """On the scale of a correlation, and capped so that it cannot outweigh all the other evidence."""
    return 0.05 * np.minimum(log_odds, 4.0)


def patterns(patches: Floats) -> Floats:
    """(sites, values) patches without their mean and contrast, so that products of two are correlations."""
    centred = patches - patches.mean(axis=1, keepdims=True)
    return centred / (np.sqrt(np.einsum("ij,ij->i", centred, centred)) + _FLAT)[:, None]


@stored_as("Judge")
@dataclass(frozen=True, eq=False)
class ConfidenceModel:
    """A logistic model of how well the dense-SIFT patches round a shape match those of the training images."""

    ref_frame: ReferenceFrame
    offsets: Shape
    mean: Floats  # (sites, values) of the patterns
    basis: Floats = field(metadata={"half": True})  # (modes, sites * values)
    weights: Floats  # one for each piece of evidence, then the intercept
    window: WindowFilter | None = None  # sees the whole object, where patches cannot tell head from tail
    classifier: Floats | None = None  # of the patterns, good fits against bad: weights, then the intercept

    def evidence(self, patches: Floats, grey: Floats, shape_model: ShapeModel, shape: Shape) -> Floats:
        """How well the sites correlate with the mean pattern, and with the modelled one (all, and the worst quarter).

        The next number falls as the shape gets less likely, and then come the window's and the classifier's scores.
        `shape` is in `grey`.
        """
        seen = patterns(patches)
        modelled = combine(self.mean.reshape(-1), project(self.basis, (seen - self.mean).reshape(-1)), self.basis)
        likeness = np.sort(np.einsum("ij,ij->i", seen, modelled.reshape(seen.shape)))
        sites, modes = len(seen), max(len(shape_model.variances), 1)
        oddness = 0.1 * np.log1p(shape_model.weights(shape) ** 2 @ (1 / shape_model.variances) / modes)
        found = [np.vdot(seen, self.mean) / sites, likeness.sum() / sites, likeness[: sites // 4 + 1].mean(), -oddness]
        if self.window is not None:
            found.append(as_evidence(self.window.score(grey.astype(np.uint8), shape)))
        if self.classifier is not None:
            found.append(as_evidence(seen.reshape(-1) @ self.classifier[:-1] + self.classifier[-1]))
        return np.array(found)

    def confidence(self, patches: Floats, grey: Floats, shape_model: ShapeModel, shape: Shape) -> float:
        log_odds = self.evidence(patches, grey, shape_model, shape) @ self.weights[:-1] + self.weights[-1]
        return float(sigmoid(log_odds))
