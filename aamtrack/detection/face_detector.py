"""Finding faces at any roll and yaw: proposals, verified and refined."""

import math
from collections.abc import Sequence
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
_VERIFIED = 0.0  # it becomes a start
_SURE = 3.5
_FEWEST_WEAK, _AREA_A_WEAK = 6, 12  # proposals verified that are not strong; the area is in smallest faces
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
        self, image: Image, pixel_aspect: float, min_size: float, region: Box | None = None, known: Sequence[Shape] = ()
    ) -> list[Detection]:
        """The faces in `region` other than the `known` ones, largest first."""
        left, top, right, bottom = region = region or (0, 0, image.shape[1] * pixel_aspect, image.shape[0])
        taken = [self.verifier.place(shape) for shape in known]
        proposals = propose(self.proposer, image, pixel_aspect, min_size, region, _PROPOSED)
        weak = _FEWEST_WEAK + int((right - left) * (bottom - top) / min_size**2 / _AREA_A_WEAK)
        proposals = [proposal for proposal in proposals if not _among(proposal, taken)]
        proposals = proposals[: weak + sum(proposal.score > _STRONG for proposal in proposals)]
        faces = self._refined(image, pixel_aspect, proposals)
        sure = [face for face in faces if face.score > _SURE]
        turned = [
            Proposal(proposal.score, proposal.centre, proposal.turn * quarter)
            for proposal in proposals
            if proposal.score > _STRONG and not _among(proposal, sure)
            for quarter in (1j, -1, -1j)
        ]
        faces += self._refined(image, pixel_aspect, turned)
        faces = [face for face in faces if face.score > _VERIFIED and abs(face.turn) >= _UNDERSIZE * min_size]
        return sorted(_distinct(faces, taken), key=lambda face: -abs(face.turn))

    def _refined(self, image: Image, pixel_aspect: float, proposals: list[Proposal]) -> list[Detection]:
        first = [face for face in self.verifier(image, pixel_aspect, proposals) if face.score > _PROMISING]
        return self.verifier(image, pixel_aspect, _distinct(first, []))


def _distinct(faces: list[Detection], taken: list[Detection]) -> list[Detection]:
    """Non-maximum suppression."""
    kept = list(taken)
    for face in sorted(faces, key=lambda face: -face.score):
        if not _among(face, kept):
            kept.append(face)
    return kept[len(taken) :]


def _among(face: Proposal | Detection, others: list[Detection]) -> bool:
    return any(abs(face.centre - other.centre) < 0.4 * max(abs(face.turn), abs(other.turn)) for other in others)
