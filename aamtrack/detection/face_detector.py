"""Finding faces at any roll and yaw: proposals, verified and refined."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aamtrack.arrays import Image, Shape
from aamtrack.detection.proposals import FIELD, STRIDE, Proposal, propose
from aamtrack.detection.verification import Detection, Verifier
from aamtrack.geometry.shape import Box
from aamtrack.networks.conv import ConvNetwork
from aamtrack.tags import stored_as

# Log-odds.
_PROPOSED = -1.5  # a proposal is verified
_STRONG = 0.0  # unless the verifier is sure of it, its other quarter turns are tried
_PROMISING = -2.5  # a detection is verified again, at its refined place
VERIFIED_ODDS = 3.0  # it becomes a start
_SURE = 4.0  # its other quarter turns are not tried
_CLEAR = 6.0  # it needs no second look, and may touch another face
_RIVAL = 2.0  # a far smaller detection on a face hides it only if it scores this much more
_FEWEST_WEAK, _AREA_A_WEAK = 6, 12  # proposals verified that are not strong; the area is in smallest faces
_SAME, _ON_FACE, _ON_HEAD = 0.4, 0.55, 1.0  # in face sizes from a face's centre
_DROP = 0.12  # in face sizes: unsure of the roll, the proposer points at the head's middle, above the face's
_SETTLED = 0.12  # in face sizes: a detection that moved further is refined again
_PART = 0.5  # of a face's size: a smaller detection on it may be only its eye or its chin
_PASSES = 3
_UNDERSIZE = 0.8  # of `min_size`: smaller faces are left out


@stored_as("FaceDetector")
@dataclass(frozen=True, eq=False)
class FaceDetector:
    """Its starts have each face's roll and yaw."""

    proposer: ConvNetwork
    verifier: Verifier

    def __post_init__(self) -> None:
        stride = math.prod(layer.stride for layer in self.proposer.layers)
        if (self.proposer.field, self.proposer.channels, stride) != (FIELD, 1, STRIDE):
            raise ValueError("the proposal network has the wrong window")

    def starts(self, image: Image, pixel_aspect: float, min_size: float) -> list[Shape]:
        return [face.shape for face in self.find(image, pixel_aspect, min_size)]

    def find(
        self,
        image: Image,
        pixel_aspect: float,
        min_size: float,
        region: Box | None = None,
        known: Sequence[Shape] = (),
        least: float = VERIFIED_ODDS,
    ) -> list[Detection]:
        """The faces in `region` that score over `least`, other than the `known` ones, largest first."""
        left, top, right, bottom = region = region or (0, 0, image.shape[1] * pixel_aspect, image.shape[0])
        taken = [self.verifier.place(shape) for shape in known]
        proposals = propose(self.proposer, image, pixel_aspect, min_size, region, _PROPOSED)
        weak = _FEWEST_WEAK + int((right - left) * (bottom - top) / min_size**2 / _AREA_A_WEAK)
        proposals = [proposal for proposal in proposals if not any(_near(proposal, face, _ON_FACE) for face in taken)]
        proposals = proposals[: weak + sum(proposal.score > _STRONG for proposal in proposals)]
        faces = self._refined(image, pixel_aspect, proposals)
        sure = taken + [face for face in faces if face.score > _SURE]
        turned = [
            Proposal(proposal.score, proposal.centre + _DROP * 1j * proposal.turn * quarter, proposal.turn * quarter)
            for proposal in proposals
            if proposal.score > _STRONG and not any(_near(proposal, face, _ON_HEAD) for face in sure)
            for quarter in (1j, -1, -1j)
        ]
        faces += self._refined(image, pixel_aspect, turned)
        faces = [face for face in faces if face.score > least and abs(face.turn) >= _UNDERSIZE * min_size]
        faces = self._confirmed(image, pixel_aspect, _distinct(faces, taken, _alike))
        faces = [face for face in faces if face.score > least]
        return sorted(_distinct(faces, taken, _hidden), key=lambda face: -abs(face.turn))

    def _confirmed(self, image: Image, pixel_aspect: float, faces: list[Detection]) -> list[Detection]:
        """A doubtful score is the best of several tries, so it is averaged with that of the mirror image."""
        doubtful = [face for face in faces if face.score < _CLEAR]
        mirrored = [Proposal(score, -centre.conjugate(), turn.conjugate()) for score, centre, turn, _ in doubtful]
        again = zip(doubtful, self.verifier(image, -pixel_aspect, mirrored), strict=True)
        doubtful = [face._replace(score=(face.score + other.score) / 2) for face, other in again]
        return [face for face in faces if face.score >= _CLEAR] + doubtful

    def _refined(self, image: Image, pixel_aspect: float, proposals: list[Proposal]) -> list[Detection]:
        """Each proposal that stays promising, verified again at its refined place until it settles."""
        moving = [face for face in self.verifier(image, pixel_aspect, proposals) if face.score > _PROMISING]
        settled: list[Detection] = []
        for _ in range(_PASSES - 1):
            before, moving = _distinct(moving, [], _alike), []
            for old, new in zip(before, self.verifier(image, pixel_aspect, before), strict=True):
                if new.score > _PROMISING:
                    (settled if _alike(old, new) else moving).append(new)
        return settled + moving


def _near(place: Proposal | Detection, face: Detection, reach: float) -> bool:
    """Whether it is within `reach` of the face's sizes, or the face is at its own middle."""
    return abs(place.centre - face.centre) < max(reach * abs(face.turn), _SAME * abs(place.turn))


def _hidden(face: Detection, better: Detection) -> bool:
    """Whether it is the same face, or a doubtful part of the same head, such as an ear."""
    is_part = abs(better.turn) < _PART * abs(face.turn) and better.score < face.score + _RIVAL
    return not is_part and _near(face, better, _ON_HEAD if face.score < _CLEAR else _SAME)


def _alike(face: Detection, other: Detection) -> bool:
    return max(abs(face.centre - other.centre), abs(face.turn - other.turn) / 2) < _SETTLED * abs(face.turn)


def _distinct(
    faces: list[Detection], taken: list[Detection], same: Callable[[Detection, Detection], bool]
) -> list[Detection]:
    """Non-maximum suppression."""
    kept = list(taken)
    for face in sorted(faces, key=lambda face: -face.score):
        if not any(same(face, other) for other in kept):
            kept.append(face)
    return kept[len(taken) :]
