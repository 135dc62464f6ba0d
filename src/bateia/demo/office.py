"""Three weeks of meetings in an invented office, with structure planted for the network report to find.

Four teams keep mostly to themselves, in working hours. A courier visits every team all along. An auditor
meets much of every team, but in one closing meeting, when it is too late to pass anything on. In each team
one person leaves after the first week, and another arrives for the last.
"""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from bateia import files, network
from bateia.core.arrays import Bools, Ints
from bateia.report import Findings

_TEAMS = ("Design", "Sales", "Support", "Research")
_TEAM_SIZE = 12
_WORKDAYS = [day for day in range(19) if day % 7 < 5]
_FIRST_MONDAY = datetime(2024, 3, 4)


def sample(seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The meetings and the people."""
    rng = np.random.default_rng(seed)
    staff = len(_TEAMS) * _TEAM_SIZE
    courier, auditor = staff, staff + 1

    def working_minutes(count: int) -> Ints:
        hours = rng.normal(rng.choice([10.5, 15], count, p=[0.6, 0.4]), 1.1).clip(8, 17.9)
        return np.asarray(1440 * rng.choice(_WORKDAYS, count) + (60 * hours).astype(int))

    def is_present(people: Ints, minutes: Ints) -> Bools:
        seat, week = people % _TEAM_SIZE, minutes // (7 * 1440)
        return np.asarray(((seat != 10) | (week == 0)) & ((seat != 11) | (week == 2)))

    sociability = rng.lognormal(0, 0.5, staff)
    hosts = rng.choice(staff, 2400, p=sociability / sociability.sum())
    teammates = hosts - hosts % _TEAM_SIZE + (hosts + rng.integers(1, _TEAM_SIZE, len(hosts))) % _TEAM_SIZE
    front_desks = _TEAM_SIZE * rng.integers(len(_TEAMS), size=240) + rng.integers(2, size=240)
    closing = np.flatnonzero(np.arange(staff) % _TEAM_SIZE < 8)
    minutes = working_minutes(len(hosts))
    present = is_present(hosts, minutes) & is_present(teammates, minutes)
    rounds: list[tuple[Any, Ints, Ints]] = [
        (hosts[present], teammates[present], minutes[present]),
        (courier, front_desks, working_minutes(len(front_desks))),
        (auditor, closing, np.full(len(closing), 1440 * _WORKDAYS[-1] + 18 * 60)),
    ]
    ids = pl.Series(
        [f"{team[:3].lower()}{n:02}" for team in _TEAMS for n in range(1, _TEAM_SIZE + 1)] + ["courier", "auditor"]
    )
    meetings = pl.concat(
        pl.DataFrame({"source": ids[np.broadcast_to(one, len(other)).copy()], "target": ids[other], "time": minutes})
        for one, other, minutes in rounds
    )
    meetings = meetings.with_columns(time=pl.lit(_FIRST_MONDAY) + pl.duration(minutes="time")).sort(pl.all())
    people = pl.DataFrame({"node": ids, "team": [*np.repeat(_TEAMS, _TEAM_SIZE).tolist(), "Visitors", "Visitors"]})
    return meetings.sort("time", maintain_order=True), people


def findings(seed: int) -> Findings:
    meetings, people = sample(seed)
    net = network.read(meetings, nodes=people, directed=False)
    report = network.findings.report(net)
    return replace(
        report,
        title="Temporal network: three weeks in an invented office",
        assumptions=[
            "The data is generated. Planted in it: four teams, working hours, a courier who links the teams all "
            "along, an auditor who meets many, but only at the very end, and people who leave or arrive.",
            "To make this report from the sample files: "
            "bateia network report meetings.csv --nodes people.csv --undirected",
            *report.assumptions,
        ],
        attachments={"meetings.csv": files.csv_bytes(meetings), "people.csv": files.csv_bytes(people)},
    )
