"""Turning columns of categories into terms."""

import math
from dataclasses import replace
from itertools import product

import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.table.formats.encoding import Encoding
from bateia.table.formats.roles import Kind
from bateia.table.formats.terms import Factor, Term, name_of

MOST_TERMS = 500
MOST_CELLS = 250_000_000


def one_spelling(texts: pl.Series, notes: list[str]) -> pl.Series:
    """`Van` and `van` are one category, under its commonest spelling. Short codes such as `A` and `a` stay two."""
    spellings = _commonest_first(texts.drop_nulls()).to_frame("text")
    text = pl.col("text")
    key = pl.when(text.str.len_chars() > 2).then(text.str.to_lowercase()).otherwise(text)
    changes = spellings.with_columns(usual=text.first().over(key)).filter(text != pl.col("usual"))
    if changes.is_empty():
        return texts
    rare, usual = changes.row(0)
    notes.append(f"In column {quoted(texts.name)} case is ignored, so that {quoted(rare)} is {quoted(usual)}.")
    return texts.replace(changes["text"], changes["usual"])


def spell_out(
    terms: list[Term], kinds: dict[str, Kind], columns: pl.DataFrame, notes: list[str], *, intercept: bool
) -> Encoding:
    """Spell out each category. The commonest is left out wherever a simpler term already stands for it."""
    levels, references = {}, {}
    for name in (name for name, kind in kinds.items() if kind == "category"):
        texts_by_count = _commonest_first(columns[name])
        levels[name], references[name] = texts_by_count.sort().to_list(), texts_by_count[0]
    present: set[frozenset[Factor]] = {frozenset(term) for term in terms} | ({frozenset()} if intercept else set())
    spelled: list[Term] = []
    compared: dict[str, None] = {}
    for term in terms:
        choices = []
        for factor in term:
            if factor.column not in levels:
                choices.append([factor])
                continue
            simpler = frozenset(term) - {factor}
            texts = levels[factor.column]
            if simpler in present and len(texts) > 1:
                texts = [text for text in texts if text != references[factor.column]]
                compared[factor.column] = None
            present.add(simpler)
            choices.append([replace(factor, category=text) for text in texts])
        if len(spelled) + math.prod(map(len, choices)) > MOST_TERMS:
            raise InputError(
                f"With {quoted(name_of(term))} the model has over {MOST_TERMS} terms, the limit; "
                "each category is one. Choose fewer with --features or --exclude."
            )
        spelled += product(*choices)
    if len(spelled) * columns.height > MOST_CELLS:
        raise InputError(
            f"{columns.height:,} rows by {len(spelled)} terms is over {MOST_CELLS:,} cells, the limit. "
            "Choose fewer with --features or --exclude."
        )
    notes += [
        f"Column {quoted(name)} holds {len(levels[name])} categories, each compared with the commonest, "
        f"{quoted(references[name])}."
        for name in compared
    ]
    notes += [f"Column {quoted(name)} counts days since 1970." for name, kind in kinds.items() if kind == "date"]
    return Encoding(kinds, levels, spelled)


def _commonest_first(texts: pl.Series) -> pl.Series:
    return texts.alias("text").value_counts().sort("count", "text", descending=[True, False])["text"]
