"""Files that hold the same matches, under other spellings and on slightly other dates."""

from difflib import SequenceMatcher

import polars as pl

from bateia import files

_LEAST_AGREEMENT = 0.8
_MATCHES_THAT_PROVE = 8
_NEAR_DAYS = 3
_POSTPONED_DAYS = 150


def team_names(frame: pl.DataFrame) -> set[str]:
    return {*frame["home"].unique(), *frame["away"].unique()}


def shared_span(held: pl.DataFrame, new: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of each, numbered as `row`, that fall within the other's dates, give or take a few days."""

    def inside(frame: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
        days = other["date"].to_physical()
        brief = frame.select(
            "home", "away", "home_goals", "away_goals", "result", "round", day=frame["date"].to_physical()
        )
        span = pl.col("day").is_between(pl.lit(days).min() - _NEAR_DAYS, pl.lit(days).max() + _NEAR_DAYS)
        return brief.with_row_index("row").filter(span)

    return inside(held, new), inside(new, held)


def other_spellings(held: pl.DataFrame, new: pl.DataFrame) -> dict[str, str]:
    """Names in `new` that stand for differently named teams in `held`, as the same scores on the same days show.

    Both come from `shared_span`.
    """
    old_sides, new_sides = _appearances(held), _appearances(new)
    unknown = new_sides.filter(~pl.col("team").is_in(team_names(held)))
    unclaimed = old_sides.filter(~pl.col("team").is_in(team_names(new)))
    nearby = pl.concat(unknown.with_columns(pl.col("day") + shift) for shift in (-1, 0, 1))
    votes = (
        nearby.join(unclaimed, on=["day", "at_home", "scored", "conceded"], suffix="_held")
        .group_by("team", "team_held")
        .agg(
            votes=pl.col("row").n_unique(),
            anchored=(pl.col("opponent") == pl.col("opponent_held")).sum(),
            opponents=pl.concat_list("opponent", "opponent_held").first(),
        )
        .join(unknown.group_by("team").len("own"), on="team")
        .join(unclaimed.group_by("team").len("theirs"), left_on="team_held", right_on="team")
        .filter(pl.col("votes") >= _LEAST_AGREEMENT * pl.min_horizontal("own", "theirs"))
        .sort("votes", "anchored", "team", "team_held", descending=True)
    )
    # Where the files share other matches, one result against the same opponent is enough.
    enough_anchored = 1 if votes["anchored"].sum() and same_matches(held, new).height >= 3 else 3
    spellings: dict[str, str] = {}
    for team, known, count, anchored, opponents in votes.drop("own", "theirs").iter_rows():
        # A match or two could agree by chance, so then the names of both sides must agree as well.
        is_alike = _are_alike(team, known) and (anchored or _are_alike(*opponents))
        is_proven = count >= _MATCHES_THAT_PROVE or anchored >= enough_anchored or is_alike
        if is_proven and team not in spellings and known not in spellings.values():
            spellings[team] = known
    return spellings


def same_matches(held: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Pairs of rows, `row_held` and `row`, that are one match, and whether their scores `agree`.

    Both come from `shared_span`. A row is in one pair at most, so a series on consecutive days stays whole.
    """
    old, fresh = _unordered(held), _unordered(new)
    has_both = pl.col("outcome").is_not_null() & pl.col("outcome_held").is_not_null()
    pairs = (
        pl.concat(fresh.with_columns(pl.col("period") + shift) for shift in (-1, 0, 1))
        .join(old, on=["first", "second", "period"], suffix="_held")
        .with_columns(
            apart=(pl.col("day") - pl.col("day_held")).abs(),
            agree=~has_both | (pl.col("outcome") == pl.col("outcome_held")),
            same_way=pl.col("home") == pl.col("home_held"),
            same_round=(pl.col("round") == pl.col("round_held")).fill_null(True),
        )
        .filter(pl.col("same_way") | (pl.col("agree") & (pl.col("apart") <= 1)))
        .sort("apart", ~pl.col("agree"), ~pl.col("same_round"), "row", "row_held")
    )
    certain = (pl.col("apart") == 0) | (pl.col("agree") & (pl.col("apart") <= 1))
    # Only files that plainly cover the same matches may disagree by more: on a postponed match's date, say.
    sure = pairs.filter(certain & pl.col("agree"))["row"].n_unique()
    if 2 * sure > min(held.height, new.height) and sure >= 3:
        certain |= (pl.col("apart") <= _NEAR_DAYS) | (pl.col("agree") & (pl.col("apart") <= _POSTPONED_DAYS))
    pairs = pairs.filter(certain)
    taken, taken_held, kept = set(), set(), []
    for position, (row, row_held) in enumerate(pairs.select("row", "row_held").iter_rows()):
        if row not in taken and row_held not in taken_held:
            taken.add(row)
            taken_held.add(row_held)
            kept.append(position)
    return pairs.select("row", "row_held", "agree", "same_way")[kept]


def merged(held: pl.DataFrame, new: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """Every match once. Where both have it, `held` stands, and `new` fills in what it lacks, such as odds."""
    both = pl.concat([held, new], how="diagonal_relaxed")
    if pairs.is_empty():
        return both
    held, new = both.head(held.height), both.tail(new.height)
    pairs_alike = pairs.filter("same_way")
    twin = pl.repeat(None, held.height, dtype=pl.UInt32, eager=True).scatter(
        pairs_alike["row_held"], pairs_alike["row"]
    )
    twins = new.select(pl.all().gather(twin))
    # A fixture takes the day on which it was played, or its result would be seen too early.
    day = twins["date"].zip_with(held["result"].is_null() & twins["result"].is_not_null(), held["date"])
    filled = pl.DataFrame([column.fill_null(twins[column.name]) for column in held]).with_columns(day)
    return pl.concat([filled, new.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(pairs["row"].implode()))])


def _appearances(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(
        frame.drop_nulls("home_goals").select(
            "row",
            "day",
            at_home=side == "home",
            team=side,
            opponent=other,
            scored=f"{side}_goals",
            conceded=f"{other}_goals",
        )
        for side, other in (("home", "away"), ("away", "home"))
    )


def _unordered(frame: pl.DataFrame) -> pl.DataFrame:
    """Sides in order of name with the outcome to match, since files differ on who is at home at a neutral venue."""
    in_order = pl.col("home") < pl.col("away")
    winner = pl.when(result="H").then("home").when(result="A").then("away").otherwise("result")
    score = pl.concat_str(
        winner,
        pl.max_horizontal("home_goals", "away_goals"),
        pl.min_horizontal("home_goals", "away_goals"),
        separator=" ",
        ignore_nulls=True,
    )
    return frame.with_columns(
        first=pl.when(in_order).then("home").otherwise("away"),
        second=pl.when(in_order).then("away").otherwise("home"),
        period=pl.col("day") // _POSTPONED_DAYS,
        outcome=pl.when(pl.col("result").is_not_null()).then(score),
    )


def _are_alike(one: str, other: str) -> bool:
    one, other = files.folded(one), files.folded(other)
    return one.startswith(other) or other.startswith(one) or SequenceMatcher(None, one, other).ratio() >= 0.6
