"""What the windows of a log show, in words."""

import calendar

import numpy as np
import polars as pl

from bateia.core.arrays import Floats
from bateia.core.words import counted, listed, percent, rounded
from bateia.network.clock import DAY, FIRST_MONDAY, WEEK
from bateia.network.streams.changes import Changes
from bateia.network.streams.evolving import Evolution
from bateia.network.streams.periods import Period
from bateia.network.streams.topics import ROLES
from bateia.network.streams.unusual import FEWEST_WINDOWS

_MOST_TOLD = 3


def sizes(found: Evolution) -> list[str]:
    log, table = found.request.log, found.tables.windows
    windows = found.grid.describe(log.clock, table.height)
    opening = f"{counted(log.count, 'event')} among {counted(log.nodes.count, 'node')} make {windows}."
    active = table.filter(pl.col("events") > 0)
    if found.request.framing.landmark or active.height < 2:
        return [opening]
    nodes, edges, events = active.select(pl.col("nodes", "edges", "events").quantile(0.5, "lower").cast(pl.Int64)).row(
        0
    )
    empty = table.height - active.height
    typical = f"{empty:,} of them {'is' if empty == 1 else 'are'} empty, and of the others the" if empty else "The"
    new = int(table["new_nodes"][1:].sum()) / max(1, int(table["nodes"][1:].sum()))
    return [
        f"{opening} {typical} median has {counted(nodes, 'node')}, {counted(edges, 'edge')} and "
        f"{counted(events, 'event')}. Of a window's nodes, {percent(new)} were not in the one before."
    ]


def rhythms(found: Evolution, changed: Changes) -> list[str]:
    clock, sentences = found.request.log.clock, []
    for period in changed.periods:
        names, means = profile(found, period)
        low, high = int(means.argmin()), int(means.argmax())
        span = clock.describe_span(period.windows * found.grid.every_ticks(clock))
        topic = f"Rhythm: every {span}," if period.name == "other" else f"{period.name.capitalize()} rhythm:"
        word = "on" if names[0] == calendar.day_name[0] else "at" if ":" in names[0] else "in"
        where = f"in windows that start {word}" if word != "in" and found.grid.width > found.grid.every else word
        fewest, most = (_about(means[place]) for place in (low, high))
        sentences.append(
            f"{topic} events are fewest {where} {names[low]}, with {fewest} a window, "
            f"{percent(1 - means[low] / np.delete(means, low).mean())} below the rest, "
            f"and most {word} {names[high]}, with {most}."
        )
    return sentences


def profile(found: Evolution, period: Period) -> tuple[list[str], Floats]:
    """The places of a period by name, with the mean events of a window in each. A week is given by its days."""
    means, is_dated = period.means, found.request.log.clock.epoch is not None
    if period.name == "other" or not is_dated:
        return [f"window {place + 1} of {len(means)}" for place in range(len(means))], means
    # Windows that count from --start need not begin on the hour.
    first = found.request.log.clock.wall_seconds(found.frames.starts[:1])[0]
    step = (WEEK if period.name == "weekly" else DAY) / len(means)
    seconds = ((first - FIRST_MONDAY) % step + step * np.arange(len(means))).astype(int)
    if period.name == "daily":
        return [f"{second // 3600:02}:{second // 60 % 60:02}" for second in seconds], means
    days = np.unique(seconds // DAY)
    return [calendar.day_name[day] for day in days], np.array([means[seconds // DAY == day].mean() for day in days])


def unusual(found: Evolution, changed: Changes) -> list[str]:
    if np.count_nonzero(~changed.is_partial) < FEWEST_WINDOWS:
        return [f"Unusual windows: it takes {FEWEST_WINDOWS} whole windows to tell. Try a shorter --every."]
    if changed.unusual.is_empty():
        allowing = ", allowing for the rhythm" if changed.periods else ""
        return [f"Unusual windows: none stands out from those before it{allowing}."]
    clock, frames, landmark = found.request.log.clock, found.frames, found.request.framing.landmark
    sentences, rest = list[str](), changed.unusual
    while rest.height and len(sentences) < _MOST_TOLD:
        first, last, measure, node, value, expected, _ = rest.row(0)
        start = frames.ends[first - 1] if landmark and first else frames.starts[first]
        when = clock.describe_moment(int(start))
        when = f"from {when}, for {last - first + 1:,} windows" if last > first else f"in the window of {when}"
        subject = "the highest degree" if measure == "max_degree" else measure.replace("_", " ")
        subject += (
            f", that of {_node(node)}," if node and measure == "max_degree" else f" of {_node(node)}" if node else ""
        )
        verb = "grew by" if landmark else "rose to" if value > expected else "fell to"
        sentences.append(
            f"Unusual: {when}, {subject} {verb} {rounded(value)}, where about {_about(expected)} was expected."
        )
        # One happening shows in several measures.
        rest = rest.filter(
            (pl.col("last") < first)
            | (pl.col("first") > last)
            | pl.col("node").ne_missing(node) & pl.col("node").is_not_null()
        )
    if rest.height:
        sentences[-1] += f" The table of unusual windows has {rest.height:,} more."
    return sentences


def leaders(found: Evolution) -> list[str]:
    table, measures = found.tables.windows, found.request.measures
    sentences = []
    for measure in dict.fromkeys(["degree", *(measures.of_nodes if measures else [])]):
        first = table["top_nodes" if measure == "degree" else f"top_{measure}"].list.first().drop_nulls()
        if len(first):
            wins = _wins(first, [_node(node) for node in _most_often(first)["value"]])
            sentences.append(f"Leaders by {measure.replace('_', ' ')}: {wins}.")
    for measure in [name for name in measures.names if name not in measures.of_nodes] if measures else []:
        if len(values := table[measure].drop_nulls().to_numpy()):
            low, middle, high = map(rounded, np.quantile(values, [0, 0.5, 1]))
            sentences.append(
                f"{measure.replace('_', ' ').capitalize()}: from {low} to {high}, with a median of {middle}."
            )
    return sentences


def topics(leading: pl.DataFrame, users: pl.DataFrame) -> list[str]:
    sentences = []
    if len(first := leading.filter(rank=1)["label"]):
        turns = counted(int((first != first.shift()).sum()), "time")
        sentences.append(f"Topics: {_wins(first, _most_often(first)['value'].to_list())}. The lead changes {turns}.")
        favourite, fans = _most_often(users["favourite"].drop_nulls()).row(0)
        sentences.append(f"Favourites: the commonest is {favourite}, that of {percent(fans / users.height)} of users.")
    if "role" in users.columns:
        producers, consumers, both = (int((users["role"] == role).sum()) for role in ROLES)
        sentences.append(
            f"Roles: {counted(producers, 'producer')}, {counted(consumers, 'consumer')} and {both:,} who are both."
        )
    return sentences


def _about(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _most_often(values: pl.Series) -> pl.DataFrame:
    return values.alias("value").value_counts().sort("count", "value", descending=[True, False]).head(_MOST_TOLD)


def _wins(first: pl.Series, names: list[str]) -> str:
    counts = _most_often(first)["count"]
    if counts[0] == 1 and len(first) > _MOST_TOLD:
        return "none comes first in more than one window"
    others = [f"{name} in {count:,}" for name, count in zip(names[1:], counts[1:], strict=True)]
    return listed([f"{names[0]} comes first in {counts[0]:,} of {counted(len(first), 'window')}", *others])


def _node(node: str) -> str:
    """A bare number would read as a quantity."""
    shown = node if len(node) <= 60 else node[:59] + "…"
    return f"node {shown}" if node[0].isdigit() else shown
