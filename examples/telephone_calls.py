"""A month of telephone calls, after Tabassum and Gama, "Sampling massive streaming call graphs" (SAC 2016).

    python examples/telephone_calls.py [FOLDER]

The calls are generated, a day at a time. Planted in them: quiet Sundays, one day on which the network fails, and
one on which a number starts to call strangers. docs/networks.md discusses it.
"""

import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from bateia import network
from bateia.report import print_findings

FIRST_DAY, DAYS = datetime(2024, 3, 1), 31
OUTAGE, CAMPAIGN = datetime(2024, 3, 13), datetime(2024, 3, 21)
TELEMARKETER = "0800123456"
SUNDAY_SHARE = 0.55


def calls(numbers=20_000, per_day=20_000, seed=0):
    """A frame for each day. Most calls go to one of the caller's few contacts."""
    rng = np.random.default_rng(seed)
    names = pl.Series([f"0{1_190_000_000 + number}" for number in range(numbers)])
    talkativeness = rng.lognormal(0, 0.7, numbers)
    contacts = rng.integers(numbers, size=(numbers, 6))
    for day in (FIRST_DAY + timedelta(days) for days in range(DAYS)):
        share = (SUNDAY_SHARE if day.weekday() == 6 else 1) * (0.4 if day == OUTAGE else 1)
        callers = rng.choice(
            numbers, int(per_day * share * rng.lognormal(0, 0.03)), p=talkativeness / sum(talkativeness)
        )
        strangers = rng.integers(numbers, size=len(callers))
        callees = np.where(rng.random(len(callers)) < 0.85, contacts[callers, strangers % 6], strangers)
        frame = pl.DataFrame({"caller": names[callers], "callee": names[callees]})
        if day == CAMPAIGN:
            frame = pl.concat([frame, pl.DataFrame({"caller": TELEMARKETER, "callee": names.sample(300, seed=seed)})])
        seconds = (rng.beta(2.2, 1.8, frame.height) * 86400).astype(int)
        yield frame.with_columns(time=pl.lit(day) + pl.duration(seconds=pl.Series(seconds)))


def study(**sizes):
    return network.findings.windows(list(calls(**sizes)), "1d")


if __name__ == "__main__":
    findings = study()
    print_findings(findings)
    print("Report:", findings.save(sys.argv[1] if len(sys.argv) > 1 else "telephone-report"), file=sys.stderr)
