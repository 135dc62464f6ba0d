"""What would make a model look better than it is: rows that belong together, and columns that hold the answer."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bateia import files
from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.table.formats.columns import Typing
from bateia.table.formats.roles import MOST_CATEGORIES
from bateia.table.formats.terms import read_values

_PERSON = re.compile(
    r"(player|athlete|patient|subject|participant|person|student|employee|customer|client|user|account|household"
    r"|respondent|speaker|subj|jogador|atleta|paciente|sujeito|pessoa|aluno|cliente|usuario|name|nome)"
    r"(id|name|nome|no|nr|num|nbr|number|code)?"
)
_IDENTIFIER = re.compile(r"(?:^|[\W_])(?i:id)(?:$|[\W_])|[a-z](?:Id|ID)$")
_PLACEHOLDER = r"(?i)^(-?[01](\.0)?|[-.?]+|none|unknown|other|guest|anonymous|missing|desconhecido|outros?)$"
_FEWEST_PERSONS, _FEWEST_IDENTIFIERS, _FEWEST_OTHERS = 10, 20, 30
_FEW_ROWS_EACH = 10
_LARGEST_GROUP_SHARE = 0.25
_SCREENED_ROWS = 5000
_FEWEST_CHANGES = 12
_MOST_TRAITS = 50


def entity_columns(typing: Typing, target: pl.Series) -> list[str]:
    """The columns whose values may stand for things, such as players, that have several rows. The surest is first."""
    found = []
    for name, kind in typing.kinds.items():
        is_person = bool(_PERSON.fullmatch(files.folded(name)))
        if name in typing.forced or not (kind == "category" or name in typing.labels or is_person) or kind == "date":
            continue
        texts = typing.table.text(name).drop_nulls()
        distinct = texts.n_unique()
        if distinct == len(texts) or (kind == "number" and not texts.str.contains(r"^-?\d+(\.0)?$").all()):
            continue
        is_named = distinct >= (_FEWEST_PERSONS if is_person else _FEWEST_IDENTIFIERS)
        is_named &= is_person or bool(_IDENTIFIER.search(name))
        is_sparse = distinct >= max(_FEWEST_OTHERS, len(texts) / _FEW_ROWS_EACH)
        is_sure = is_named or distinct > MOST_CATEGORIES or name in typing.labels
        if is_sure or (is_sparse and _has_traits(typing, name, target)):
            found.append((not is_named, -distinct, name))
    return [name for *_, name in sorted(found)]


def _has_traits(typing: Typing, name: str, target: pl.Series) -> bool:
    """Whether rows that share a text are alike, as those of one cow are and those of one state are not."""
    keys, columns = typing.table.text(name), [target]
    for other in [other for other in typing.kinds if other != name and other not in typing.labels][:_MOST_TRAITS]:
        with suppress(InputError):
            columns += [read_values(typing.table, other, typing.kinds[other])] * (typing.kinds[other] != "date")
    repeats = 1 - keys.drop_nulls().n_unique() / keys.count()
    own, *others = (likeness(keys, column) / repeats for column in columns)
    return max([own, *others]) >= 0.8 or sum(others) > 0.3 * len(others)


def likeness(keys: pl.Series, values: pl.Series) -> float:
    """How much less the values change between neighbours in order of `keys` than at random, from about 0 to 1."""
    known = keys.is_not_null() & values.is_not_null()
    if values.filter(known).n_unique() < 2:
        return 0.0
    rows = np.random.default_rng(0).permutation(int(known.sum()))
    ranks, is_classes = codes_of(values.filter(known))[rows], values.dtype == pl.String
    order = np.argsort(codes_of(keys.filter(known))[rows], kind="stable")
    return float(1 - _changes(ranks[order], is_classes).mean() / _changes(ranks, is_classes).mean())


def without_placeholder(texts: pl.Series) -> pl.Series:
    """Null for a word such as `guest` that stands in very many rows, and so for no one in particular."""
    is_common = texts.to_frame("text").select(pl.len().over("text")).to_series() > _LARGEST_GROUP_SHARE * len(texts)
    return texts.set((is_common & texts.str.contains(_PLACEHOLDER)).fill_null(False), None)


def oversized(units: Ints) -> Ints:
    """The rows of any unit that is too large to be scored, since it would fill a fold or the test by itself."""
    return np.flatnonzero(np.bincount(units)[units] > _LARGEST_GROUP_SHARE * len(units))


def codes_of(values: pl.Series) -> Ints:
    """From 0, in the order of the values. Each null has a code of its own."""
    ranks = values.rank("dense").cast(pl.Int64)
    return np.asarray(ranks.fill_null(values.is_null().cum_sum() + ranks.fill_null(0).to_numpy().max()).to_numpy() - 1)


def repeated_rows(features: pl.DataFrame, target: pl.Series) -> Ints | None:
    """A code for each row, shared by copies. None if there are none, or if they are observations that merely agree."""
    rows = features.with_columns(target)
    is_first = rows.hash_rows().is_first_distinct()
    if is_first.all():
        return None
    distinct = rows.filter(is_first).head(_SCREENED_ROWS)
    matching = np.prod([((c.unique_counts().to_numpy() / len(c)) ** 2).sum() for c in distinct])
    # The share of rows that chance would repeat, if the columns were independent.
    if matching * int(is_first.sum()) > np.clip(float(np.mean(~is_first.to_numpy())) / 4, 0.01, None):
        return None
    # Rows that differ only in a class or a count stay together too, or each would teach the opposite of the other.
    hashes = (features if target.n_unique() <= MOST_CATEGORIES else rows).hash_rows()
    by_copies = pl.DataFrame({"hash": hashes, "new": is_first}).with_row_index()
    kinds = by_copies.group_by("hash").agg(pl.len(), pl.sum("new")).filter(pl.col("len") > 1)["new"].to_numpy()
    if (kinds > 1).mean() > 0.25:
        return None
    # Hashes change between versions of Polars, so the codes follow each row's first copy. A row that fills much of
    # the table, such as one of zeros, is no copy.
    is_common = pl.len().over("hash") > _LARGEST_GROUP_SHARE * len(rows)
    return codes_of(by_copies.select(pl.when(~is_common).then(pl.first("index").over("hash"))).to_series())


def joined(units: Ints, codes: Ints) -> Ints | None:
    """Units such that rows which share either number share one. None if that leaves too few, or chains many up."""
    offset = units.max() + 1
    links = coo_array((np.ones(len(units), bool), (units, codes + offset)), shape=(offset + codes.max() + 1,) * 2)
    count, labels = connected_components(links, directed=False)
    is_chained = offset < len(units) and len(oversized(labels[units])) > 1.1 * len(oversized(units))
    return None if is_chained or count < min(_FEWEST_PERSONS, offset) else labels[units]


def telling_shares(cells: Floats, is_category: Sequence[bool], target: Floats | Ints) -> Floats:
    """How much of the target each column tells alone, from about 0 to 1.

    With the rows sorted by a column, neighbours differ in their target less than at random, and not at all if the
    column is a recoding of it. Numbers count by their ranks, so that a logarithm or a price with tax is a recoding.
    """
    rng, is_classes = np.random.default_rng(0), target.dtype.kind != "f"
    rows = rng.permutation(len(target))
    if len(rows) > _SCREENED_ROWS and is_classes:
        # Each class in turn, or a rare one, such as fraud, would have too few rows to judge by.
        turns = pl.DataFrame({"class": target[rows]}).select(pl.int_range(pl.len()).over("class")).to_series()
        rows = rng.permutation(rows[np.argsort(turns.to_numpy(), kind="stable")[:_SCREENED_ROWS]])
    rows = rows[:_SCREENED_ROWS]
    values = target[rows] if is_classes else pl.Series(target[rows]).rank().to_numpy()
    shares = np.zeros(cells.shape[1])
    if np.count_nonzero(np.diff(values)) < _FEWEST_CHANGES:
        return shares
    random, least = _changes(values, is_classes).mean(), _changes(np.sort(values), is_classes).mean()
    for index, column in enumerate(np.nan_to_num(cells[rows].T, nan=np.inf)):
        order = np.argsort(column, kind="stable")
        found = _changes(values[order], is_classes)
        if not is_category[index]:
            shares[index] = (random - found.mean()) / (random - least or 1)
        elif (is_tie := column[order][1:] == column[order][:-1]).mean() >= 0.5:
            shares[index] = 1 - found[is_tie].mean() / random
    return shares


def _changes(ordered: Floats | Ints, is_classes: bool) -> Floats:
    return np.asarray(np.diff(ordered) != 0 if is_classes else np.diff(ordered) ** 2, dtype=float)
