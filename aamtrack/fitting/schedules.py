"""Which stages run, in what order: on a photo, on a track's first frame, and on a tracked frame."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from aamtrack.geometry.face68 import turn_of
from aamtrack.model.aam import Model
from aamtrack.stages.carry import Carry, RenewChanged
from aamtrack.stages.confidence import Confidence
from aamtrack.stages.descent import NetworkDescent
from aamtrack.stages.lids import Eyelids
from aamtrack.stages.lucas_kanade import LucasKanade
from aamtrack.stages.multi_start import MultiStart
from aamtrack.stages.protocol import Change, Effort, Stage
from aamtrack.stages.search import Search
from aamtrack.stages.symmetry import Symmetry
from aamtrack.stages.template import AdaptiveTemplate

_RETRIES = (0.9 + 0.4j, 0.9 - 0.4j, 0.8 + 0j, 1.25 + 0j)
# In object sizes, with descent and without: a fit that moves further is made again from its result, coarse to fine.
_FAR, _FAR_WITHOUT_DESCENT = 0.04, 0.06
_TEMPLATE_MODES = 6  # with more, the template's memory holds back lids and lips
_VIDEO_PRIOR, _PHOTO_PRIOR = 25.0, 60.0  # hold Lucas-Kanade near the shape that descent found
_ROBUST = 2.0
_RESHAPED = Change.SHAPE, Change.WHOLE
# For video without descent: the coarsest scale's shape modes, and the prior there and at the finest.
_ROUGH_MODES, _LOOSE_PRIOR = 12, 20.0


class Step(NamedTuple):
    stage: Stage
    changes: Collection[Change] = tuple(Change)  # on which it runs
    crop: bool = True  # False reuses the last step's view
    mirrored: bool = False  # on the mirror image
    share: float = 1.0  # of the stage's move. Shares of 1, 1/2, 1/3 ... average the stages' answers
    effort: Effort = Effort.LEAST  # the least at which it runs


class Attempt(NamedTuple):
    steps: Sequence[Step]
    turn: complex = 1  # turns and resizes the start about its centre
    effort: Effort = Effort.LEAST  # the least at which it is made
    resumes: bool = False  # it goes on from a sure fit that is out of reach, and is the last


class Schedule(NamedTuple):
    """Attempts are made until one is sure and within `reach`. The best is finished, if it succeeded."""

    name: str  # its field in `Schedules`
    attempts: Sequence[Attempt]
    finish: Sequence[Step] = ()
    reach: float | None = None  # pixels from the carried shape


class Schedules(NamedTuple):
    photo: Schedule
    first: Schedule
    tracked: Schedule


def plain_schedules(model: Model, solvers: Sequence[Search]) -> Schedules:
    """Each scale, coarse to fine. A photo's fit is left unrated."""
    scales = [*(Step(solver, effort=Effort.QUICK) for solver in solvers[:-1]), Step(solvers[-1])]
    rough = [scales[0]._replace(stage=MultiStart(solvers[0], model.shape)), *scales[1:]] if model.detector else scales
    first, tracked = ([Attempt([*steps, Step(Confidence(model))])] for steps in (rough, scales))
    return Schedules(Schedule("photo", [Attempt(rough)]), Schedule("first", first), Schedule("tracked", tracked))


def cascade_schedules(model: Model, solvers: Sequence[Search], rule: str, direction: str, descent: bool) -> Schedules:
    """For a model with a cascade. Without `descent`, the `solvers` alone find the face."""
    assert model.cascade is not None
    levels, confidence = model.levels, Confidence(model)

    def anchored(scale: int, prior: float, robust: float = 0.0, **changes: int) -> LucasKanade:
        level = replace(levels[scale], **changes)  # type: ignore[arg-type]
        return LucasKanade(model.shape, level, rule, direction, prior, anchored=True, robust=robust)

    if descent:
        coarse, middle, *finer = (NetworkDescent(model.shape, network) for network in model.cascade.stages)
        tracking = NetworkDescent(model.shape, model.cascade.tracking, 2)
        near: Stage = tracking
        far = [Step(coarse), Step(coarse), Step(anchored(0, _VIDEO_PRIOR, iterations=2)), Step(middle), Step(near)]
        again = [Step(coarse), Step(anchored(0, _VIDEO_PRIOR, iterations=1), crop=False), Step(near)]
        first, last = [Step(coarse), *far], []
        fine, both = finer[0] if finer else middle, abs(turn_of(model.shape.mean)) < 0.1  # a turned view has one side
        balance = [Step(Symmetry(tracking, model.scheme), _RESHAPED, crop=False)] * both
        photo = [
            Step(coarse),
            Step(coarse, mirrored=both),
            Step(coarse, effort=Effort.FULL),
            Step(middle),
            Step(middle, mirrored=both),
            Step(fine, share=1 / 2),
            Step(fine, mirrored=both, share=1 / 3, effort=Effort.FULL),
            Step(anchored(-1, _PHOTO_PRIOR, iterations=1)),
        ]
    else:
        widest = replace(levels[0], n_shape=min(_ROUGH_MODES, len(model.shape.variances)))
        rough = LucasKanade(model.shape, widest, rule, direction, _LOOSE_PRIOR)
        finest = LucasKanade(model.shape, replace(levels[-1], iterations=6), rule, direction, _LOOSE_PRIOR)
        near, last, balance = solvers[1], [Step(finest), Step(confidence)], []
        first = far = again = [Step(MultiStart(rough, model.shape)), Step(rough), Step(solvers[1])]
        photo = [Step(MultiStart(solvers[0], model.shape)), *map(Step, solvers[1:])]

    own = anchored(1, _VIDEO_PRIOR, _ROBUST, n_shape=_TEMPLATE_MODES)
    lids = [Step(Eyelids(model.cascade.lids, own.ref_frame), crop=False)] if model.cascade.lids else []
    finish, rate = [*last, *lids, Step(AdaptiveTemplate(own), crop=False)], Step(confidence, crop=False)
    carry = Carry(own, model.scheme)
    follow = [
        Step(carry),
        Step(near, _RESHAPED, crop=False),
        *balance,
        Step(lids[0].stage if lids else near, [Change.LIDS], crop=False),
        Step(RenewChanged(carry), [Change.LIDS, Change.SHAPE], crop=False),
        Step(confidence, [Change.WHOLE], crop=False),
    ]
    photo = [*photo, Step(confidence)]
    reach = (_FAR if descent else _FAR_WITHOUT_DESCENT) * own.ref_frame.size
    later = [
        Attempt([*again, *balance, rate], effort=Effort.QUICK, resumes=True),
        Attempt([*far, *balance, rate], effort=Effort.QUICK),
    ]
    return Schedules(
        Schedule("photo", [Attempt(photo), *(Attempt(photo, turn, Effort.FULL) for turn in _RETRIES)], lids),
        Schedule("first", [Attempt([*first, rate])], finish),
        Schedule("tracked", [Attempt(follow), *later], finish, reach),
    )
