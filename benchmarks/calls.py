"""A month of generated telephone calls as CSV, written faster than it can be read.

python -m benchmarks.calls CALLS NUMBERS
"""

import sys

import numpy as np

DAYS = 31
FIRST_MIDNIGHT = 1_709_251_200  # Friday, 1 March 2024
BUSIEST = "11900000000"

_ROWS = 1 << 15
_SUNDAY_SHARE = 0.55


def write(file, calls, numbers, *, dated=False):
    """Some numbers call far more than others, and three calls in four go to one of the caller's eight contacts."""
    rng = np.random.default_rng(0)
    per_second = np.repeat(np.where(np.arange(DAYS) % 7 == 2, _SUNDAY_SHARE, 1), 86400).cumsum()
    made = np.rint(per_second * (calls / per_second[-1])).astype(np.int64)
    digits = np.array([b"%04d" % value for value in range(10_000)]).view(np.uint32)
    side = [("prefix", "S3"), ("high", "u4"), ("low", "u4"), ("comma", "S1")]
    lines = np.empty(_ROWS, [("caller", side), ("callee", side), ("time", "S19" if dated else "S10"), ("end", "S1")])
    for name in ("caller", "callee"):
        lines[name]["prefix"], lines[name]["comma"] = BUSIEST[:3], ","
    lines["end"] = "\n"
    file.write(b"caller,callee,time\n")
    for first in range(0, calls, _ROWS):
        block = lines[: min(_ROWS, calls - first)]
        draws = rng.random((2, len(block)), np.float32)
        caller = (draws[0] * draws[0] * np.float32(numbers - 1)).astype(np.uint32)
        choice = (draws[1] * np.float32(1 << 24)).astype(np.uint32)
        contact = np.where(draws[1] < 0.75, choice & 7, choice) + 1
        callee = (caller + contact * np.uint32(2_654_435_761)) % np.uint32(numbers)
        for name, values in (("caller", caller), ("callee", callee)):
            high = values // np.uint32(10_000)
            block[name]["high"], block[name]["low"] = digits.take(high), digits.take(values - 10_000 * high)
        begin, end = np.searchsorted(made, [first, first + len(block) - 1], "right")
        seconds = FIRST_MIDNIGHT + np.arange(begin, end + 1)
        texts = (seconds.astype("M8[s]") if dated else seconds).astype(block["time"].dtype)
        block["time"] = texts.repeat(np.diff(made[begin : end + 1].clip(max=first + len(block)), prepend=first))
        file.write(block.view(np.uint8))


if __name__ == "__main__":
    write(sys.stdout.buffer, *map(int, sys.argv[1:]))
