"""Learning an appearance model at one scale."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from aamtrack.arrays import Floats, Image, Shape
from aamtrack.geometry.reference_frame import ReferenceFrame
from aamtrack.geometry.warp import Warp
from aamtrack.model.appearance import AppearanceModel
from aamtrack.model.features import FeatureChoice
from aamtrack.stages.view import View
from aamtrack.training.pca import principal_axes

Example = tuple[Image, Shape]

_BATCH_BYTES = 300e6
_BATCH_ROWS = 200, 2100  # the fewest and the most; the eigenproblem grows with the cube
_LEAST_NOISE = 0.01  # of the variance: modes that explain every training image do not explain every image


def train_appearance(
    examples: Iterable[Example],
    ref_frame: ReferenceFrame,
    features: FeatureChoice,
    warp: Warp,
    keep: int | float,
    known: Floats | None = None,
) -> AppearanceModel:
    """`keep` is the most modes, or the share of the variance that they explain.

    `known` (examples, landmarks) is False where a point is only estimated: the sites there count as average.

    A row is an appearance and then its gradients. A mode is a weighted sum of appearances, so its gradients are
    the same sum of theirs. Past one batch, earlier rows are summed up by their leading modes: memory stays flat.
    """
    observations = _observe(examples, ref_frame, features, warp)
    first = next(observations)
    values, layout = first[0].size, first.shape[1:]
    observations = chain([first], observations)
    hidden = None if known is None or known.all() else _hidden_sites(warp, known)
    batch = int(np.clip(_BATCH_BYTES / first.nbytes, *_BATCH_ROWS))
    count, spread, mean = 0, 0.0, np.zeros(3 * values, np.float32)
    rows = np.empty((0, 3 * values), np.float32)
    while len(new := np.fromiter((row.ravel() for row in islice(observations, batch)), (np.float32, (3 * values,)))):
        if hidden is not None:
            _average_hidden(new.reshape(len(new), 3, *layout), hidden[count : count + len(new)])
        centre = new.mean(axis=0)
        new -= centre
        if count:
            between = np.float32(np.sqrt(count * len(new) / (count + len(new)))) * (centre - mean)
            spread += _squares(between[None, :values])
        spread += _squares(new[:, :values])
        if count:
            modes, squares = _modes(rows, values, 2 * keep if isinstance(keep, int) else batch // 2, spread)
            rows = np.vstack([modes * np.sqrt(squares, dtype=np.float32)[:, None], between, new])
        else:
            rows = new
        count += len(new)
        mean += (centre - mean) * np.float32(len(new) / count)

    modes, squares = _modes(rows, values, keep, spread)
    least = _LEAST_NOISE * max(spread, 1e-4 * count * _squares(mean[None, :values]))
    return AppearanceModel(
        mean=mean[:values].reshape(layout),
        basis=np.ascontiguousarray(modes[:, :values]),
        variances=(squares / max(count - 1, 1)).astype(np.float32),
        noise=max(spread - float(squares.sum()), least) / (count * values),
        mean_gradients=mean[values:].reshape(2, *layout),
        basis_gradients=np.ascontiguousarray(modes[:, values:]),
    )


def _observe(
    examples: Iterable[Example], ref_frame: ReferenceFrame, features: FeatureChoice, warp: Warp
) -> Iterator[Floats]:
    for image, shape in examples:
        view = View(image, shape, ref_frame, features)
        in_reference = view.to_reference(shape)
        yield np.concatenate([view.appearance(warp, in_reference)[None], view.gradients(warp, in_reference)])


def _hidden_sites(warp: Warp, known: Floats) -> Floats:
    """(examples, sites): whether a site follows the missing points more than the others."""
    return np.array([warp.sites(np.repeat(~row[:, None], 2, axis=1).astype(float))[:, 0] > 0.5 for row in known])


def _average_hidden(rows: Floats, hidden: Floats) -> None:
    """Overwrite the hidden sites of (examples, 3, sites, values) with the mean of the same sites where they show."""
    for site in np.flatnonzero(hidden.any(axis=0) & ~hidden.all(axis=0)):
        rows[hidden[:, site], :, site] = rows[~hidden[:, site], :, site].mean(axis=0)


def _modes(rows: Floats, values: int, keep: int | float, spread: float) -> tuple[Floats, Floats]:
    """The unit modes, each followed by its gradients, and the sum of squares along each."""
    basis, squares = principal_axes(rows[:, :values], keep, spread)
    real = squares > 1e-9 * len(rows) * values  # identical images differ by rounding alone
    basis, squares = basis[real], squares[real]
    mixing = (basis @ rows[:, :values].T / squares[:, None]).astype(np.float32)
    return np.hstack([basis, mixing @ rows[:, values:]]), squares


def _squares(rows: Floats) -> float:
    return float(np.einsum("ij,ij->i", rows, rows).sum(dtype=float))
