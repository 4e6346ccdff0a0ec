"""The filter that steadies landmarks."""

import math

import numpy as np

from aamtrack.arrays import Floats, Shape
from aamtrack.kernels.geometry import bounds, similarity, transform
from aamtrack.kernels.jit import kernel


@kernel
def steady(
    last: Shape, shape: Shape, seconds: float, parts: Floats, noise: Floats, activity: Floats, rates: Floats
) -> Shape:
    """Move `last` toward `shape`: all the way where it differs by much more than noise, slowly where by less.

    The whole object's similarity (group 0) and the rest of each part's motion (groups from 1, as `parts` gives them
    for each landmark) are judged apart. `noise` is each group's, in object sizes. `activity` remembers each group's
    recent motion and is updated. `rates` are per second: of following at rest, of following motion as large as the
    noise, and of forgetting activity.
    """
    turn, shift = similarity(last, shape)
    carried = transform(last, turn, shift)
    left, top, right, bottom = bounds(shape)
    area = (right - left) * (bottom - top)
    gains = np.zeros(len(noise))
    counts = np.zeros(len(noise))
    for i in range(len(shape)):
        counts[0] += 1
        counts[parts[i]] += 1
        for axis in range(2):
            rigid, own = carried[i, axis] - last[i, axis], shape[i, axis] - carried[i, axis]
            gains[0] += rigid * rigid
            gains[parts[i]] += own * own
    for group in range(len(noise)):
        motion = gains[group] / (counts[group] * area * noise[group] * noise[group])
        activity[group] = max(min(motion, 10.0), activity[group] * math.exp(-rates[2] * seconds))
        gains[group] = 1 - math.exp(-seconds * (rates[0] + rates[1] * max(motion, activity[group])))
    for i in range(len(shape)):
        for axis in range(2):
            rigid, own = carried[i, axis] - last[i, axis], shape[i, axis] - carried[i, axis]
            carried[i, axis] = last[i, axis] + gains[0] * rigid + gains[parts[i]] * own
    return carried
