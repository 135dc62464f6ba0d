"""What the defaults keep together and leave out, and what they leave alone."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from bateia import files, table
from bateia.table.formats.problem import read_problem

from .test_compare import shop, visits


def problem(rows, target, **options):
    return read_problem(files.read_table(rows), target=target, **options)


def sales(shops, by_shop, by_day):
    """Each shop's 60 days in turn."""
    rng = np.random.default_rng(0)
    who, day = np.divmod(np.arange(shops * 60), 60)
    sold = by_shop * rng.normal(size=shops)[who] + by_day * rng.normal(size=60)[day] + rng.normal(size=len(day))
    days = [date(2024, 1, 1) + timedelta(int(n)) for n in day]
    return pl.DataFrame({"shop_id": who * 7, "day": days, "price": rng.random(len(day)), "sold": sold})


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (sales(4, 0, 3), {}),
        (sales(30, 1, 3).sort("day"), {}),
        (sales(1, 0, 3), {"exclude": "day"}),
        (sales(1, 0, 3).with_columns(pl.when(pl.int_range(60) != 7).then("day")), {}),
        (sales(1, 0, 3)[[*range(1, 60), 0]], {}),
    ],
    ids=["shop after shop", "many shops", "excluded", "a gap", "a late entry"],
)
def test_a_series_is_tested_on_its_latest_rows(rows, options):
    assert problem(rows, "sold", **options).time == "day"


def test_entities_that_say_more_than_the_date_stay_together():
    found = problem(sales(30, 3, 1).sort("day"), "sold")
    assert (found.time, found.groups) == (None, ["'shop_id'"])
    assert "give --time 'day'" in " ".join(found.notes)


def test_an_entity_saved_as_floats_is_found():
    found = problem(visits().with_columns(pl.format("{}.0", "patient").alias("patient")), "ill")
    assert (found.units.max(), "patient" in found.encoding.kinds) == (79, False)


def test_a_very_large_entity_is_only_fitted():
    rows = visits()
    rows = pl.concat([rows, *[rows.filter(patient=7).with_columns(pl.col("column_0") + n / 1e4) for n in range(40)]])
    found = table.compare(rows, "ill", models="tree")
    who = rows["patient"].to_numpy()
    for fitted, scored in [*found.splits.folds, found.splits.final]:
        assert 7 in who[fitted]
        assert not set(who[fitted]) & set(who[scored])
    assert "205 rows share 'patient'" in " ".join(found.notes)


def test_a_placeholder_neither_is_an_entity_nor_hides_the_others():
    guests = visits().with_columns(pl.col("column_0") + 9, patient=pl.lit("unknown"))
    found = problem(pl.concat([visits().with_columns(pl.format("P{}", "patient").alias("patient")), guests]), "ill")
    assert (found.units.max() + 1, len(found.unscored)) == (80 + 400, 0)


def test_a_second_entity_that_would_chain_all_rows_is_named():
    found = problem(visits().with_columns(nurse_id=pl.int_range(400) % 25), "ill")
    assert found.groups == ["'patient'"]
    assert "Rows that share 'nurse_id' may be in different folds" in " ".join(found.notes)


def test_a_category_with_few_rows_each_stays_a_feature():
    state = np.random.default_rng(5).integers(40, size=300)
    rows = shop().drop("buys").with_columns(pl.col("spent") + state, state=pl.Series([f"S{n}" for n in state]))
    found = problem(rows, "spent")
    assert ("state" in found.encoding.kinds, found.groups) == (True, [])


def test_copies_of_plain_rows_stay_together():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.integers(6, size=(300, 5))).with_columns(y=rng.integers(2, size=300))
    assert problem(rows, "y").groups == []
    assert problem(pl.concat([rows] * 3), "y").units.max() < 300


def test_observations_that_agree_are_not_copies():
    """Holding out the `yes` rows of a profile while fitting its `no` rows would score far under chance."""
    rng = np.random.default_rng(0)
    profiles = rng.integers(5, size=(40, 12))[rng.integers(40, size=1200)]
    found = table.compare(pl.DataFrame(profiles).with_columns(y=rng.integers(2, size=1200)), "y", models="tree")
    assert found.problem.groups == []
    assert found.leaderboard["accuracy"].min() > 0.45


def test_a_column_that_gives_a_rare_class_away_is_left_out():
    rng = np.random.default_rng(0)
    fraud = np.arange(60_000) % 2000 == 0
    columns = {"a": rng.random(60_000), "b": rng.random(60_000) + fraud / 2, "refund": fraud * rng.random(60_000)}
    assert list(problem(pl.DataFrame(columns | {"fraud": fraud}), "fraud").encoding.kinds) == ["a", "b"]


def test_a_sampled_winner_is_not_said_to_have_all_rows():
    found = table.findings.compare(shop(), "spent", exclude="buys", models="least-squares", sample=100)
    assert "a sample of 100 from all 300" in " ".join(found.assumptions)
