"""Words and figures that events and tracking share."""

from typing import Any

import polars as pl


def by_side(teams: pl.DataFrame, *columns: str) -> dict[str, Any]:
    """Figures such as `first_shots` and `second_shots`, from a table with a row for each team."""
    return {
        f"{side}_{column}": value
        for column in columns
        for side, value in zip(("first", "second"), teams[column], strict=False)
    }


def versus(values: pl.Series, form: str = ",") -> str:
    """'20 – 7'."""
    return " – ".join("?" if value is None else format(value, form) for value in values)


def named(row: dict[str, Any]) -> str:
    """'Messi (Barcelona)'."""
    return f"{row['player']} ({row['team']})"


def leader(table: pl.DataFrame, column: str) -> dict[str, Any]:
    return table.row(table[column].arg_max() or 0, named=True)
