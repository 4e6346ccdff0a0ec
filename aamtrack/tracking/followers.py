"""One frame's fit for one track, with a learned cascade or with any other model."""

from dataclasses import replace
from typing import NamedTuple, Protocol

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.fitting.cascade import SURE, CascadeFitter
from aamtrack.fitting.lids import with_lids
from aamtrack.fitting.view import View
from aamtrack.kernels.geometry import distance, farthest
from aamtrack.kernels.linear import cosine
from aamtrack.model.aam import Model
from aamtrack.model.confidence import SUCCESS
from aamtrack.tracking.person import Person

FULL_EFFORT = 2

_SETTLED = 0.013  # in face sizes: if the first step moves no landmark this far, it is the last
_FAR = 0.06  # in face sizes: a longer move is made again, with the coarse stage first
_MODES = 6  # that Lucas-Kanade refines: with more, the template's memory holds back lids and lips
_TRUST = 25.0  # in the cascade's shape over the template's
_STILL, _CERTAIN = 0.005, 0.99  # a mean move this small, from a fit this confident, may keep that confidence
_SUDDEN_CHANGE = 0.3  # a look less like the last few frames' than this is another face, or a covered one


class _Pace(NamedTuple):
    steps: int  # of descent, a frame
    refresh: int  # frames between linearisations
    rejudge: int  # frames between verdicts on a still face
    robust: float  # see LucasKanade
    lids: bool  # whether the lid network runs


_CAREFUL, _QUICK = _Pace(2, 32, 1, 2.0, True), _Pace(1, 128, 4, 0.0, False)


class Sighting(NamedTuple):
    shape: Shape
    confidence: float
    look: Floats | None = None  # see Person; None if the model cannot tell people apart


class Follower(Protocol):
    name: str

    def find(self, image: Image, start: Shape) -> Sighting:
        """Fit from a rough start, knowing nothing of who is there."""

    def meet(self, sighting: Sighting) -> Person | None: ...

    def follow(self, image: Image, start: Shape, person: Person | None, effort: int) -> Sighting:
        """Fit from a near start."""

    def warm_up(self, image: Image, start: Shape) -> None:
        """Run every kernel once, whether or not a fit would succeed."""


def choose_follower(model: Model, name: str | None, direction: str, pixel_aspect: float, cascade: bool) -> Follower:
    return (CascadeFollower if model.cascade and cascade else PlainFollower)(model, name, direction, pixel_aspect)


class PlainFollower:
    def __init__(self, model: Model, name: str | None, direction: str, pixel_aspect: float) -> None:
        from aamtrack.fitting.fitter import Fitter

        self._fitter, self._aspect = Fitter(model, name, direction, cascade=False), pixel_aspect
        self.name = self._fitter.name

    def find(self, image: Image, start: Shape) -> Sighting:
        return self.follow(image, start, None, FULL_EFFORT)

    def meet(self, sighting: Sighting) -> None:
        return None

    def follow(self, image: Image, start: Shape, person: Person | None, effort: int) -> Sighting:
        fit = self._fitter.fit(image, start, pixel_aspect=self._aspect, effort=effort)
        return Sighting(fit.shape, fit.confidence)

    def warm_up(self, image: Image, start: Shape) -> None:
        self.find(image, start)


class CascadeFollower:
    def __init__(self, model: Model, name: str | None, direction: str, pixel_aspect: float) -> None:
        self._fitter, self._aspect = CascadeFitter(model, name, direction), pixel_aspect
        self._level = model.levels[1]
        self.name = self._fitter.name
        self._pace = _QUICK if self.name == "project-out" else _CAREFUL
        self._lids = self._fitter.cascade.lids if self._pace.lids else None
        self._solver = self._fitter.anchored(replace(self._level, n_shape=_MODES), _TRUST, self._pace.robust)

    def find(self, image: Image, start: Shape) -> Sighting:
        view, shape = self._approach(image, start, 3)
        model = self._level.appearance
        _, look = model.explain(view.appearance(self._level.warp, shape) - model.mean)
        return Sighting(self._result(view, shape), self._fitter.judge(view, shape), look)

    def meet(self, sighting: Sighting) -> Person:
        assert sighting.look is not None
        return Person(self._level.appearance, sighting.look)

    def follow(self, image: Image, start: Shape, person: Person | None, effort: int) -> Sighting:
        assert person is not None
        view, shape, moved = self._descend(image, start, self._pace.steps if effort == FULL_EFFORT else 1)
        unchanged = person.frames % self._pace.rejudge and moved < _STILL and person.confidence > _CERTAIN
        confidence = person.confidence if unchanged else self._fitter.judge(view, shape)
        if effort and (moved > _FAR or confidence < SURE):
            again = self._approach(image, start, 2)
            second = self._fitter.judge(*again)
            if second >= min(confidence, SURE):
                (view, shape), confidence = again, second
        return self._finish(view, shape, confidence, person) if confidence >= SUCCESS else Sighting(start, confidence)

    def warm_up(self, image: Image, start: Shape) -> None:
        self._finish(*self._descend(image, start, 1)[:2], 1.0, self.meet(self.find(image, start)))

    def _finish(self, view: View, shape: Shape, confidence: float, person: Person) -> Sighting:
        """One Lucas-Kanade step against the person's own template."""
        if person.template.system is None or person.frames % self._pace.refresh == 0:
            self._refresh(view, shape, person)
        step = next(self._solver.iterate(view, shape, shape, person.template))
        look = person.recent + step.residual
        if cosine(look, person.recent) < _SUDDEN_CHANGE:
            return Sighting(view.to_image(shape), 0.0)
        person.learn(step.residual, confidence)
        return Sighting(self._result(view, step.shape), confidence, look)

    def _result(self, view: View, shape: Shape) -> Shape:
        """In the image, after a closer look at the eyes."""
        return view.to_image(with_lids(self._lids, view.grey, shape) if self._lids else shape)

    def _approach(self, image: Image, start: Shape, coarse_steps: int) -> tuple[View, Shape]:
        shape = self._fitter.coarse.run(image, start, coarse_steps, self._aspect)
        return self._descend(image, self._fitter.tracking.run(image, shape, 1, self._aspect), 2)[:2]

    def _descend(self, image: Image, start: Shape, steps: int) -> tuple[View, Shape, float]:
        """The view, the shape on its canvas, and how far that moved in face sizes."""
        view = View(image, start, self._level.canvas, "dsift", self._aspect)
        shape = first = view.to_canvas(start)
        for step in range(steps):
            if not step or farthest(first, shape) > _SETTLED * view.canvas.size:
                shape = self._fitter.tracking.move(view, shape)
        return view, shape, distance(first, shape) / view.canvas.size

    def _refresh(self, view: View, shape: Shape, person: Person) -> None:
        """Bring the template's gradients toward this face's own, and linearise there."""
        level, template = self._level, person.template
        weights, _ = level.appearance.explain(view.appearance(level.warp, shape) - template.mean)
        expected = self._solver.gradients(view, shape, template, weights)
        person.refresh(view.gradients(level.warp, shape) - expected)
        template.system = self._solver.linearise(view, shape, template, weights)
