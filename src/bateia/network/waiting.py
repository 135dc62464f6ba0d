"""The waiting rule: how soon, and how late, a path may leave a node that it has reached."""

from dataclasses import dataclass

from bateia.core.errors import InputError
from bateia.core.spans import Span
from bateia.network.clock import MAX_TICKS, Clock


@dataclass(frozen=True, kw_only=True)
class Waiting:
    """How long a path may wait at a node. By default, any time but none: contacts at one instant do not chain.

    Attributes
    ----------
    limit
        The longest wait from an arrival to the next departure, itself allowed. The best way may then be a
        walk that passes a node more than once.
    same_instant
        Let contacts at one instant chain, in any order. It suits times as coarse as days or years.

    Examples
    --------
    >>> import polars as pl
    >>> from bateia import network
    >>> net = network.read(pl.DataFrame({"from": ["a", "b", "c"], "to": ["b", "c", "d"], "time": [1, 1, 9]}))
    >>> network.influence_set(net, "a", waiting=Waiting(limit=5, same_instant=True)).rows()
    [('b', 1), ('c', 1)]
    """

    limit: Span | None = None
    same_instant: bool = False

    def ticks(self, clock: Clock) -> int:
        """The limit in whole ticks."""
        if self.limit is None:
            return MAX_TICKS
        return min(MAX_TICKS, int(clock.span_units(self.limit, "--max-wait", zero=True) * clock.ticks_per_unit))

    def describe(self, clock: Clock) -> list[str]:
        notes = []
        if self.limit is not None:
            notes.append(
                f"Paths wait at most {clock.describe_span(self.ticks(clock))} at a node (--max-wait), so the best "
                "may be walks that pass a node more than once."
            )
        if self.same_instant:
            notes.append("Contacts at one instant chain, in any order (--same-instant).")
        return notes

    def refuse_for(self, measure: str) -> None:
        """Raise if `measure` is not defined under this rule."""
        counts_walks = measure in ("pagerank", "katz")
        if self.same_instant and (counts_walks or measure in ("betweenness", "pooled", "latency")):
            raise InputError(f"--same-instant is for paths, reach and closeness, and not for {measure}.")
        if self.limit is not None and counts_walks:
            raise InputError(f"--max-wait is for paths, reach, closeness and betweenness, and not for {measure}.")


USUAL = Waiting()
