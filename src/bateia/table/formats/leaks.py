"""What would make a model look better than it is: rows that belong together, and columns that hold the answer."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from bateia import files
from bateia.core.arrays import Floats, Ints
from bateia.table.formats.columns import Typing
from bateia.table.formats.roles import MOST_CATEGORIES

_PERSON = re.compile(
    r"(player|athlete|patient|subject|participant|person|student|employee|customer|client|user|account|household"
    r"|jogador|atleta|paciente|sujeito|pessoa|aluno|cliente|usuario|name|nome)(id|name|nome|no|nr|number|code)?"
)
_IDENTIFIER = re.compile(r"(?:^|[\W_])(?i:id)(?:$|[\W_])|[a-z](?:Id|ID)$")
_FEWEST_PERSONS, _FEWEST_IDENTIFIERS, _FEWEST_OTHERS = 10, 20, 30
_FEW_ROWS_EACH = 10
_LARGEST_GROUP_SHARE = 0.25
_SCREENED_ROWS = 5000
_FEWEST_CHANGES = 12


def entity_columns(typing: Typing) -> list[str]:
    """The columns whose values may stand for things, such as players, that have several rows. The surest is first."""
    found = []
    for name, kind in typing.kinds.items():
        is_person = bool(_PERSON.fullmatch(files.folded(name)))
        if name in typing.forced or not (kind == "category" or name in typing.labels or is_person) or kind == "date":
            continue
        texts = typing.table.text(name).drop_nulls()
        distinct = texts.n_unique()
        if distinct == len(texts) or (kind == "number" and not texts.str.contains(r"^\d+$").all()):
            continue
        is_named = distinct >= (_FEWEST_PERSONS if is_person else _FEWEST_IDENTIFIERS)
        is_named &= is_person or bool(_IDENTIFIER.search(name))
        is_sparse = distinct > MOST_CATEGORIES or distinct >= max(_FEWEST_OTHERS, len(texts) / _FEW_ROWS_EACH)
        if is_named or is_sparse or name in typing.labels:
            found.append((not is_named, -distinct, name))
    return [name for *_, name in sorted(found)]


def codes_of(values: pl.Series) -> Ints:
    """From 0, in the order of the values. Each null has a code of its own."""
    ranks = values.rank("dense").cast(pl.Int64)
    return np.asarray(ranks.fill_null(values.is_null().cum_sum() + ranks.fill_null(0).to_numpy().max()).to_numpy() - 1)


def repeated_rows(rows: pl.DataFrame) -> Ints | None:
    """A code for each row, shared by copies. None if there are none, or rows are so plain that chance repeats them."""
    hashes = rows.hash_rows()
    is_first = hashes.is_first_distinct()
    if is_first.all():
        return None
    distinct = rows.filter(is_first).head(_SCREENED_ROWS)
    matching = [((c.unique_counts().to_numpy() / len(c)) ** 2).sum() for c in distinct]
    if np.prod(matching) * int(is_first.sum()) > 0.01:
        return None
    # Hashes change between versions of Polars, so the codes follow each row's first copy.
    return codes_of(hashes.to_frame("hash").with_row_index().select(pl.first("index").over("hash")).to_series())


def joined(units: Ints, codes: Ints) -> Ints | None:
    """Units such that rows which share either number share one. None if that adds nothing or leaves too few."""
    offset = units.max() + 1
    links = coo_array((np.ones(len(units), bool), (units, codes + offset)), shape=(offset + codes.max() + 1,) * 2)
    count, labels = connected_components(links, directed=False)
    is_useful = _FEWEST_PERSONS <= count < offset
    return (
        labels[units] if is_useful and np.bincount(labels[units]).max() <= _LARGEST_GROUP_SHARE * len(units) else None
    )


def telling_shares(cells: Floats, is_category: Sequence[bool], target: Floats | Ints) -> Floats:
    """How much of the target each column tells alone, from about 0 to 1.

    With the rows sorted by a column, neighbours differ in their target less than at random, and not at all if the
    column is a recoding of it. Numbers count by their ranks, so that a logarithm or a price with tax is a recoding.
    """
    rows = np.random.default_rng(0).permutation(len(target))[:_SCREENED_ROWS]
    is_classes = target.dtype.kind != "f"
    values = target[rows] if is_classes else rankdata(target[rows])

    def changes(ordered: Floats) -> Floats:
        return np.asarray(np.diff(ordered) != 0 if is_classes else np.diff(ordered) ** 2)

    shares = np.zeros(cells.shape[1])
    if np.count_nonzero(np.diff(values)) < _FEWEST_CHANGES:
        return shares
    random, least = changes(values).mean(), changes(np.sort(values)).mean()
    for index, column in enumerate(np.nan_to_num(cells[rows].T, nan=np.inf)):
        order = np.argsort(column, kind="stable")
        found = changes(values[order])
        if not is_category[index]:
            shares[index] = (random - found.mean()) / (random - least or 1)
        elif (is_tie := column[order][1:] == column[order][:-1]).mean() >= 0.5:
            shares[index] = 1 - found[is_tie].mean() / random
    return shares
