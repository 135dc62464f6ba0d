"""What happens next, and where: a Markov chain over zones and kinds of action."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.errors import InputError, require_seed
from bateia.core.intervals import mean_interval
from bateia.sports.pitch.events import ACTIONS, Events
from bateia.sports.pitch.heat import cell_middles, cell_of

ZONES = (6, 4)
FEWEST_POSSESSIONS = 20
_FOLDS = 5
# How many actions' worth of evidence each coarser estimate lends to the finer one.
_PRIOR_WEIGHT = 30
_KINDS, _SHOT, _ZONES = len(ACTIONS), ACTIONS.index("shot"), ZONES[0] * ZONES[1]
_ROW, _COLUMN = np.divmod(np.arange(_ZONES), ZONES[0])
# For each pair of zones, a number that stands for the move between them.
_MOVE = (_COLUMN - _COLUMN[:, None] + ZONES[0] - 1) * ZONES[1] + np.abs(_ROW - _ROW[:, None])


@dataclass(frozen=True)
class NextAction:
    """The chain fitted to all possessions, and its scores on held-out ones.

    Attributes
    ----------
    transitions
        The `probability` of each `next_type` and `next_zone` after each `type` and `zone`. The next type is `lost`,
        with no zone, where the possession ends.
    zones
        Each zone's middle and, after a pass from it, the chances that the ball is `lost` at once and that the
        possession ends in a `shot`.
    scores
        The log loss of the chain and of base rates, and the `gain` with its 95% interval, for what happens next,
        for where it does, and for both.
    """

    transitions: pl.DataFrame
    zones: pl.DataFrame
    scores: pl.DataFrame


class _Steps(NamedTuple):
    """Actions, and what followed each. Where the ball was lost, what followed is 0 and means nothing."""

    kind: Ints
    zone: Ints
    lost: Ints
    next_kind: Ints
    next_zone: Ints


class _Chain(NamedTuple):
    """By kind and zone: the chance of losing the ball, and of each next kind and zone."""

    lost: Floats
    onward: Floats


def next_action(events: Events, seed: int = 0) -> NextAction:
    """Predict a possession's next action from the kind and the starting zone of the present one.

    Possessions are dealt at random into five folds, and each fold is scored by a chain fitted to the other four.
    """
    require_seed(seed)
    steps, possession = _steps(events)
    count = len(np.unique(possession))
    if count < FEWEST_POSSESSIONS or steps.lost.all():
        raise InputError(f"A model of the next action needs {FEWEST_POSSESSIONS} possessions, with their passes.")
    fold = (np.random.default_rng(seed).permutation(count) % _FOLDS)[np.unique(possession, return_inverse=True)[1]]
    losses = np.empty((2, 3, len(fold)))
    for number in range(_FOLDS):
        known, held = (_Steps(*(column[rows] for column in steps)) for rows in (fold != number, fold == number))
        losses[:, :, fold == number] = [_log_losses(fit(known), held) for fit in (_fitted, _base_rates)]
    scores = []
    for question, ours, base in zip(("what", "where", "both"), *losses, strict=True):
        asked = ~np.isnan(ours)
        gain = mean_interval((base - ours)[asked], possession[asked])
        scores.append((question, int(asked.sum()), ours[asked].mean(), base[asked].mean(), *gain))
    names = ["question", "actions", "log_loss", "base_log_loss", "gain", "gain_low", "gain_high"]
    chain = _fitted(steps, np.isin(ACTIONS, events.actions["type"].unique().to_list()))
    return NextAction(
        _transitions(chain, steps), _zones(chain, steps, events), pl.DataFrame(scores, names, orient="row")
    )


def _steps(events: Events) -> tuple[_Steps, Ints]:
    actions = events.actions.drop_nulls(["x", "y"])
    kind = actions["type"].cast(pl.Enum(ACTIONS)).to_physical().to_numpy().astype(np.intp)
    zone = cell_of(actions["x"].to_numpy(), actions["y"].to_numpy(), events.pitch, ZONES)
    possession = actions["possession"].to_numpy()
    kept = np.diff(possession, append=-1) == 0
    columns = kind, zone, (~kept).astype(np.intp), np.roll(kind, -1) * kept, np.roll(zone, -1) * kept
    # A shot ends its possession by definition, so it leaves nothing to predict.
    return _Steps(*(column[kind != _SHOT] for column in columns)), possession[kind != _SHOT]


def _tally(shape: tuple[int, ...], *indices: Ints) -> Floats:
    return np.bincount(np.ravel_multi_index(indices, shape), minlength=np.prod(shape)).reshape(shape).astype(float)


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _drawn_to(prior: Floats, counts: Floats) -> Floats:
    return _shares(counts + _PRIOR_WEIGHT * prior)


def _by_kind_and_zone(kind: Ints, zone: Ints, outcome: Ints, outcomes: int) -> Floats:
    """Each outcome's chance, drawn towards what the kind and the distance up the pitch say apart."""
    counts = _tally((_KINDS, _ZONES, outcomes), kind, zone, outcome)
    overall = _shares(counts.sum(axis=(0, 1)) + 0.5)
    by_kind = _drawn_to(overall, counts.sum(axis=1))
    by_column = _drawn_to(overall, _tally((ZONES[0], outcomes), _COLUMN[zone], outcome))
    return _drawn_to(_shares(by_kind[:, None] * by_column[_COLUMN] / overall), counts)


def _fitted(steps: _Steps, possible: Bools | bool = True) -> _Chain:
    """Three questions in turn: is the ball kept, where does it go, and what is done with it there?"""
    lost = _by_kind_and_zone(steps.kind, steps.zone, steps.lost, 2)[..., 1]
    kind, zone, _, next_kind, next_zone = (column[steps.lost == 0] for column in steps)
    # A move's rate is how often it was made, over how often the edges of the pitch allowed it.
    moves = _MOVE.max() + 1
    allowed = _tally((_KINDS, _ZONES), kind, zone) @ np.array([np.bincount(row, minlength=moves) for row in _MOVE])
    rate = (_tally((_KINDS, moves), kind, _MOVE[zone, next_zone]) + 0.5) / (allowed + _ZONES)
    where = _drawn_to(_shares(rate[:, _MOVE]), _tally((_KINDS, _ZONES, _ZONES), kind, zone, next_zone))
    what = _shares(_by_kind_and_zone(kind, next_zone, next_kind, _KINDS) * possible)
    return _Chain(lost, np.einsum("kz,kzn,knj->kzjn", 1 - lost, where, what))


def _base_rates(steps: _Steps) -> _Chain:
    """How often each thing happens, whatever came before."""
    kept = steps.lost == 0
    lost = (steps.lost.sum() + 0.5) / (len(kept) + 1)
    onward = _tally((_KINDS, _ZONES), steps.next_kind[kept], steps.next_zone[kept]) + 0.5 / _KINDS
    shape = (_KINDS, _ZONES)
    return _Chain(np.full(shape, lost), np.broadcast_to((1 - lost) * onward / onward.sum(), (*shape, *shape)))


def _log_losses(chain: _Chain, steps: _Steps) -> Floats:
    now, lost = (steps.kind, steps.zone), steps.lost == 1
    what = np.where(lost, chain.lost[now], chain.onward.sum(axis=3)[*now, steps.next_kind])
    where = np.where(lost, np.nan, _shares(chain.onward.sum(axis=2))[*now, steps.next_zone])
    both = np.where(lost, chain.lost[now], chain.onward[*now, steps.next_kind, steps.next_zone])
    return -np.log([what, where, both])


def _transitions(chain: _Chain, steps: _Steps) -> pl.DataFrame:
    def table(chances: Floats) -> pl.DataFrame:
        indices = np.indices(chances.shape).reshape(chances.ndim, -1)
        columns = dict(zip(("type", "zone", "next_type", "next_zone"), indices, strict=False))
        frame = pl.DataFrame(columns | {"probability": chances.ravel()})
        return frame.filter(pl.col("type").is_in(np.unique(steps.kind).tolist()))

    rows = pl.concat([table(chain.onward), table(chain.lost)], how="diagonal").sort("type", "zone", maintain_order=True)
    names = pl.col("type", "next_type").replace_strict(dict(enumerate(ACTIONS)), return_dtype=pl.String)
    return rows.with_columns(names.fill_null("lost"))


def _zones(chain: _Chain, steps: _Steps, events: Events) -> pl.DataFrame:
    # Shots absorb. From every other state, the chance of one is that of the next step, plus that after it.
    onward = chain.onward[:_SHOT].reshape(_SHOT * _ZONES, _KINDS * _ZONES)
    between, to_shot = np.split(onward, [_SHOT * _ZONES], axis=1)
    shot = np.linalg.solve(np.eye(len(between)) - between, to_shot.sum(axis=1))
    passing = ACTIONS.index("pass")
    return pl.DataFrame(
        {
            "zone": np.arange(_ZONES),
            **cell_middles(events.pitch, ZONES),
            "passes": np.bincount(steps.zone[steps.kind == passing], minlength=_ZONES),
            "lost": chain.lost[passing],
            "shot": shot.reshape(_SHOT, _ZONES)[passing],
        }
    )
