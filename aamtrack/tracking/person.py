"""What a track learns of its own face."""

from aamtrack.arrays import Floats
from aamtrack.fitting.lucas_kanade import Template
from aamtrack.kernels.linear import add_scaled, cosine
from aamtrack.model.appearance import AppearanceModel

_TEMPLATE_RATE = 0.15  # the share of each frame in the template
_SIGNATURE_RATE, _SIGNATURE_EVERY = 0.2, 8  # the share of the template in the signature, once in so many frames
_GRADIENT_RATE = 0.5


class Person:
    """A face's "look" is what the appearance model leaves unexplained of it: moles, glasses, the shape of a brow.

    The template carries the recent look, so that Lucas-Kanade measures this face's motion finely. It learns only at
    the cascade's shapes, never at its own results, and so cannot drift. The signature is the look over a longer time.
    """

    def __init__(self, model: AppearanceModel, look: Floats) -> None:
        self._model, self.signature = model, look
        self.restart(look)

    def restart(self, look: Floats) -> None:
        """After a gap the recent look is stale, but the signature holds."""
        self.template = Template(self._model.mean + look, self._model.mean_gradients)
        self.recent, self.frames, self.confidence = look.copy(), 0, 0.0

    def likeness(self, look: Floats) -> float:
        """From about 0 for a stranger to 1 for the same picture."""
        return max(cosine(look, self.signature), cosine(look, self.recent))

    def learn(self, residual: Floats, confidence: float) -> None:
        """`residual` is what the template and the model's modes left unexplained."""
        self.frames, self.confidence = self.frames + 1, confidence
        rate = max(_TEMPLATE_RATE, 1 / self.frames)
        add_scaled(self.recent, residual, rate)
        add_scaled(self.template.mean, residual, rate)
        if self.frames % _SIGNATURE_EVERY == 0:
            self.signature = self.signature + _SIGNATURE_RATE * (self.recent - self.signature)

    def refresh(self, gradient_error: Floats) -> None:
        self.template.gradients = self.template.gradients + _GRADIENT_RATE * gradient_error
