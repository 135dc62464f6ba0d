"""The weighted sum of exp(-d² / 2) over a sample, seen from any points, with d in kernel widths."""

import math

import numpy as np

from bateia.core.arrays import Floats
from bateia.core.kernel import kernel
from bateia.entropy.boxes import Boxes

# Boxes err by a millionth of the peak, so a sum below this share of it has too few digits for a logarithm.
_FAINT = 1e-3
_FARTHEST_OCTAVE = 10


def kernel_sums(sample: Floats, weights: Floats, points: Floats, width: float) -> tuple[Floats, float]:
    """The sum at each point, and roughly the greatest that it is anywhere."""
    sources = Boxes.of(sample, width)
    targets = sources if points is sample else Boxes.of(points, width)
    moments = sources.moments(weights)
    sums = targets.values(targets.polynomials(moments, sources))
    return np.maximum(sums, 0, out=sums), float(moments[:, 0].max())


def log_kernel_sums(sample: Floats, weights: Floats, points: Floats, width: float, faint: float = _FAINT) -> Floats:
    """The logarithms of the sums, which stay finite and precise however far a point is from the sample."""
    sums, peak = kernel_sums(sample, weights, points, width)
    is_faint = sums < faint * peak
    logs = np.log(sums, out=sums, where=~is_faint)
    if is_faint.any():
        logs[is_faint] = _faint_logs(sample[weights > 0], weights[weights > 0], points[is_faint], width)
    return logs


def _faint_logs(sample: Floats, weights: Floats, points: Floats, width: float) -> Floats:
    """Log-sum-exp over bins of the sample, which are finer for far points, where the kernel is steep."""
    order = np.argsort(sample)
    sample, weights = sample[order], weights[order]
    after = np.searchsorted(sample, points).clip(1, len(sample)) - 1
    nearest = np.minimum(
        np.abs(points - sample[after]), np.abs(points - sample[np.minimum(after + 1, len(sample) - 1)])
    )
    octaves = np.ceil(np.log2(np.clip(nearest / width, 4, 2**_FARTHEST_OCTAVE)))
    logs = np.empty(len(points))
    for octave in np.unique(octaves):
        keys = np.floor(sample / (0.1 * width / 2**octave))
        firsts = np.flatnonzero(np.append(True, np.diff(keys) != 0))
        offsets = (sample - np.repeat(sample[firsts], np.diff(firsts, append=len(sample)))) / width
        totals = np.add.reduceat(weights, firsts)
        shifts = np.add.reduceat(weights * offsets, firsts) / totals
        variances = np.add.reduceat(weights * offsets**2, firsts) / totals - shifts**2
        centres = sample[firsts] + shifts * width
        chosen = points[octaves == octave]
        found = np.empty(len(chosen))
        _walk_outward(centres, np.log(totals), variances, chosen, np.searchsorted(centres, chosen), width, found)
        logs[octaves == octave] = found
    return logs


@kernel
def _walk_outward(
    centres: Floats, log_weights: Floats, variances: Floats, points: Floats, places: Floats, width: float, logs: Floats
) -> None:
    for i in range(len(points)):
        largest, total = -1e308, 0.0
        for direction in (-1, 1):
            at = places[i] - (direction < 0)
            while 0 <= at < len(centres):
                square = ((points[i] - centres[at]) / width) ** 2
                # Even all of the weight, this far off, would add under a millionth.
                if -0.5 * square < largest - 14:
                    break
                term = log_weights[at] - 0.5 * square + 0.5 * variances[at] * (square - 1)
                if term > largest:
                    largest, total = term, total * math.exp(largest - term) + 1
                else:
                    total += math.exp(term - largest)
                at += direction
        logs[i] = largest + math.log(total) if total else -math.inf
