"""Delivery times of an invented courier firm, with structure planted for the regression to find.

A delivery takes 12 minutes, 2.5 more for each kilometre and 0.4 for each kilogram, 6 more in the rain, and 4
fewer by bicycle. Delays are skewed: one can be very late, but not very early. Some distances were typed
without their decimal point, and some clocks were left running.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from bateia import files, table
from bateia.report import Findings

_DELIVERIES = 900


def sample(seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    distance = rng.uniform(1.5, 9, _DELIVERIES).round(1)
    weight = rng.uniform(0.2, 12, _DELIVERIES).round(1)
    weather = rng.choice(["dry", "rain"], _DELIVERIES, p=[0.75, 0.25])
    vehicle = rng.choice(["van", "bicycle", "scooter"], _DELIVERIES, p=[0.5, 0.3, 0.2])
    delay = rng.exponential(5, _DELIVERIES) - 5
    minutes = 12 + 2.5 * distance + 0.4 * weight + 6 * (weather == "rain") - 4 * (vehicle == "bicycle") + delay
    mistyped, left_running, unweighed = np.split(rng.choice(_DELIVERIES, 30, replace=False), [12, 24])
    distance[mistyped] *= 10
    minutes[left_running] += rng.uniform(200, 400, len(left_running))
    weight[unweighed] = np.nan
    return pl.DataFrame(
        {
            "order": [f"A{number:04}" for number in range(1, _DELIVERIES + 1)],
            "distance_km": distance.round(1),
            "weight_kg": weight,
            "weather": weather,
            "vehicle": vehicle,
            "minutes": minutes.round(1),
        }
    ).fill_nan(None)


def findings(seed: int) -> Findings:
    deliveries = sample(seed)
    report = table.findings.regress(deliveries, "minutes")
    return replace(
        report,
        title="Regression: delivery times of an invented courier firm",
        assumptions=[
            "The data is generated. Planted in it: 2.5 minutes for each kilometre, 0.4 for each kilogram, 6 for rain "
            "and -4 for a bicycle; skewed delays; 12 distances without their decimal point; 12 clocks left running.",
            "To make this report from the sample file: bateia table regress deliveries.csv --target minutes",
            *report.assumptions,
        ],
        attachments={**report.attachments, "deliveries.csv": files.csv_bytes(deliveries)},
    )
