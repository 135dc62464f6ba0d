"""Forecasts, odds and staking beside penaltyblog, the `shin` package, or else a plain NumPy or pandas script.

Library cases start from matches that both sides have already read.
"""

import io
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from bateia import sports
from benchmarks.contest import Contest, command, data_file, python, scratch

USUAL = "13 seasons"
LARGE = "generated 60k"  # Twelve leagues of 13 seasons, to which nothing was tuned.
FILES = {
    USUAL: [f"football-data/E0_{year}{year + 1}.csv" for year in range(12, 25)],
    "internationals": ["international/results.csv.gz"],
}
SCRIPTS = Path(__file__).parents[1] / "sports_peers.py"
CHANCES = ["p_home", "p_draw", "p_away"]


def cases():
    for name in (USUAL, LARGE):
        for case in (read, forecast, evaluate, backtest, features, luck, longshot_bias):
            yield f"sports {case.__name__}: {name}", partial(case, name)
        for function in ("bookmaker_calibration", "unusual_moves"):
            yield f"sports {function}: {name}", partial(alone, function, name)
        yield f"sports walk_forward, elo: {name}", partial(elo, name)
        for verb in ("report", "forecast", "evaluate", "backtest", "season", "luck", "features", "efficiency"):
            yield f"sports command {verb}: {name}", partial(verb_command, verb, name)
    yield f"sports walk_forward, dixon-coles: {LARGE}", partial(alone, "walk_forward", LARGE, "dixon-coles")
    yield "sports DixonColes.fit: 1 season", partial(one_fit, USUAL, "2024-08-01")
    for simulations in (1000, 100_000):
        yield f"sports season: {simulations:,} runs", partial(season, simulations)
    for markets in (1, 100_000):
        yield f"sports fair_probabilities, shin: {markets:,} by 3", partial(shin_method, markets)
    yield "sports kelly: 3 outcomes", partial(kelly, 3)
    yield "sports kelly: 200 independent bets", independent_kelly
    for count in (380, 1_000_000):
        yield f"sports rps: {count:,} forecasts", partial(rps, count)
    for count in (3, 30):
        yield f"sports command odds: {count} prices", partial(odds_command, count)
    # The slow cases.
    yield "sports walk_forward, weekly refits: 5 seasons", weekly_refits
    for model in ("logistic", "boosting"):
        yield f"sports walk_forward, {model}: {USUAL}", partial(classifier, model)
    yield "sports DixonColes.fit: internationals", partial(one_fit, "internationals", "2018-01-01")
    yield f"sports command report, first run: {USUAL}", first_report


@cache
def paths(name):
    if name in FILES:
        return [data_file(f"sports/{file}") for file in FILES[name]]
    rng, rounds = np.random.default_rng(0), []
    circles = np.array([[0, *np.roll(np.arange(1, 20), turn)] for turn in range(19)])
    half = np.stack([circles[:, :10], circles[:, :9:-1]], axis=2)
    home, away = np.tile(np.concatenate([half, half[..., ::-1]]), (13, 1, 1)).reshape(-1, 2).T
    weeks = np.repeat(52 * np.arange(13)[:, None] + np.arange(38), 10)
    for league in range(12):
        strength = rng.normal(0, 0.2, 20) + rng.normal(0, 0.01, (weeks.max() + 1, 20)).cumsum(axis=0)
        lead = 0.12 + strength[weeks, home] - strength[weeks, away]
        columns = {
            "Div": f"L{league}",
            "Date": np.datetime64("2010-08-28") + 7 * weeks + rng.integers(3, size=len(weeks)),
            "HomeTeam": [f"team {league} {team}x" for team in home],
            "AwayTeam": [f"team {league} {team}x" for team in away],
            "FTHG": rng.poisson(1.3 * np.exp(lead)),
            "FTAG": rng.poisson(1.3 * np.exp(-lead)),
        }
        for code in ("PS", "PSC"):
            logit = 2.9 * (lead + rng.normal(0, 0.03, len(lead)))
            win, no_loss = (1 / (1 + np.exp(band - logit)) for band in (0.55, -0.55))
            chances = zip("HDA", (win, no_loss - win, 1 - no_loss), strict=True)
            columns |= {code + outcome: (p**-0.97).round(2).clip(1.01) for outcome, p in chances}
        rounds.append(pl.DataFrame(columns))
    pl.concat(rounds).write_csv(scratch() / "leagues.csv")
    return [scratch() / "leagues.csv"]


def peers():
    """Loaded late, so that the cases can be listed without pandas."""
    from benchmarks import sports_peers

    return sports_peers


def on_matches(function, name, *arguments, **options):
    """Each call gets matches of its own, so that it finds nothing that an earlier one worked out."""
    matches = sports.read(paths(name))
    return lambda: function(replace(matches), *arguments, **options)


def script(function, name, *arguments):
    return partial(getattr(peers(), function), peers().load(paths(name)), *arguments)


def alone(function, name, *arguments):
    return Contest(on_matches(getattr(sports, function), name, *arguments))


def read(name):
    ours, peer = partial(sports.read, paths(name)), partial(peers().read, paths(name))
    return Contest(ours, peer, "pandas, unchecked", lambda a, b: a.frame["home_goals"].sum() == b["FTHG"].sum())


def last_match(name):
    return sports.read(paths(name)).frame.select("home", "away").row(-1)


def forecast(name):
    ours = on_matches(sports.forecast, name, last_match(name), model="dixon-coles", counts={})
    return Contest(ours, script("forecast", name), "penaltyblog", same_forecast)


def same_forecast(ours, theirs):
    """Bateia's default shrinks the ratings a little."""
    return abs(ours["p_home"][0] - float(theirs)) < 0.05


def evaluate(name):
    return Contest(on_matches(sports.evaluate, name))


def elo(name):
    ours = on_matches(sports.walk_forward, name, "elo", "1900-01-01")
    return Contest(ours, script("elo", name), "penaltyblog")


def weekly_refits():
    def agree(ours, theirs):
        """penaltyblog bounds its ratings, which shows in a promoted team's first weeks."""
        return np.nanquantile(np.abs(ours["p_home"].to_numpy() - theirs[:, 0]), 0.95) < 0.005

    ours = on_matches(sports.walk_forward, USUAL, plain_model(window=peers().WINDOW, refit=7), "2020-08-01")
    return Contest(ours, script("weekly_refits", USUAL, "2020-08-01"), "penaltyblog", agree)


def plain_model(**settings):
    return sports.DixonColes(half_life=np.log(2) / peers().DECAY, shrinkage=0, **settings)


def as_pandas(frame):
    return peers().pd.DataFrame({column.name: column.to_numpy() for column in frame})


def one_fit(name, since):
    frame = sports.read(paths(name)).frame.filter(pl.col("date") >= pl.lit(since).str.to_date())
    frame = frame.select("date", "home", "away", "home_goals", "away_goals", "neutral")
    matches, past, model = sports.read(frame), as_pandas(frame), plain_model(window=np.inf)
    return Contest(
        lambda: model.fit(replace(matches)),
        partial(peers().fit, past, past["date"].max() + np.timedelta64(1, "D")),
        "penaltyblog",
        lambda ours, theirs: ours.log_likelihood >= theirs.loglikelihood - 1e-3,
    )


def classifier(name):
    """The peer is the usual script: every numeric column of `features`, with a fit before each season."""
    from benchmarks.cases.comparing import pipeline

    matches = sports.read(paths(USUAL))

    def by_season():
        rows = as_pandas(sports.features(replace(matches)))
        x, y, parts = rows.select_dtypes("number"), rows["result"].map("HDA".index), []
        for season in rows["season"].unique()[1:]:
            known = rows["season"] < season
            model = pipeline(name, x, known.sum(), 3).fit(x[known], y[known])
            parts.append(model.predict_proba(x[rows["season"] == season]))
        return np.vstack(parts)

    def agree(ours, theirs):
        outcomes = matches.outcomes[380:]
        return sports.rps(ours.select(CHANCES), outcomes).mean() <= sports.rps(theirs, outcomes).mean() + 0.001

    ours = on_matches(sports.walk_forward, USUAL, name, matches.frame["date"][380])
    return Contest(ours, by_season, "scikit-learn by season", agree)


def random_markets(count, outcomes=3):
    rng = np.random.default_rng(0)
    return 1 / (rng.dirichlet(np.full(outcomes, 4.0), count) ** rng.uniform(0.9, 0.98, (count, 1)))


def shin_method(count):
    import shin

    odds = random_markets(count)
    rows = odds.tolist()
    return Contest(
        partial(sports.fair_probabilities, odds if count > 1 else rows[0], "shin"),
        lambda: [shin.calculate_implied_probabilities(row) for row in rows],
        "shin",
        partial(np.allclose, atol=1e-8),
    )


def kelly(outcomes):
    from penaltyblog.betting import multiple_kelly_criterion

    odds, chances = random_markets(1, outcomes)[0], np.random.default_rng(1).dirichlet(np.full(outcomes, 9.0))

    def growth(stakes):
        return chances @ np.log(1 - np.sum(stakes) + stakes * odds)

    return Contest(
        partial(sports.kelly, odds, chances, exclusive=True),
        partial(multiple_kelly_criterion, odds.tolist(), chances.tolist()),
        "penaltyblog",
        lambda ours, theirs: growth(ours) >= growth(np.array(theirs.stakes)) - 1e-9,
    )


def independent_kelly():
    rng = np.random.default_rng(0)
    chances = rng.uniform(0.2, 0.7, 200)
    return Contest(partial(sports.kelly, rng.uniform(1, 1.1, 200) / chances, chances))


def rps(count):
    from penaltyblog.metrics import rps_array

    rng = np.random.default_rng(0)
    given = rng.dirichlet([4, 3, 3], count), rng.integers(3, size=count)
    return Contest(partial(sports.rps, *given), partial(rps_array, *given), "penaltyblog", np.allclose)


def season(simulations):
    ours = on_matches(sports.season, USUAL, "2024-08-01", simulations=simulations)
    return Contest(ours, script("season", USUAL, simulations), "penaltyblog, NumPy")


def features(name):
    return Contest(on_matches(sports.features, name), script("features", name), "pandas script", same_form)


def same_form(ours, theirs):
    return np.allclose(ours["home_form"].to_numpy(), theirs["home_recent_points"].to_numpy(), equal_nan=True)


def luck(name):
    peer = script("luck", name) if name == USUAL else None
    return Contest(on_matches(sports.luck, name), peer, "NumPy script", same_bounds)


def same_bounds(ours, theirs):
    return np.allclose(ours["null_high"], theirs["null_high"], atol=0.04)


def longshot_bias(name):
    ours, peer = on_matches(sports.longshot_bias, name, "PSC"), script("longshot_bias", name)
    return Contest(ours, peer, "pandas script", lambda a, b: np.allclose(a["yield"], b["yield"]))


def backtest(name):
    """penaltyblog is handed the bets, and plays one plan once. Bateia also forecasts, and replays 2,000 times."""
    ours = on_matches(sports.backtest, name, plans="fixed", bankroll=1e6, stake=1)
    if name == LARGE:
        return Contest(ours)
    from penaltyblog.backtest import Backtest

    bets = as_pandas(ours().bets.select("date", "home", "away", "odds", "profit"))
    frame = peers().load(paths(name)).merge(bets, how="left", on=["date", "home", "away"])

    def place(context):
        if context.fixture["odds"] > 1:
            context.account.place_bet(context.fixture["odds"], 1, int(context.fixture["profit"] > 0))

    def peer():
        test = Backtest(frame, str(bets["date"].min()), str(bets["date"].max()))
        test.start(1e6, place)
        return test.results()

    return Contest(ours, peer, "penaltyblog", lambda a, b: np.isclose(a.plans["profit"][0], b["Profit"]))


def odds_command(count):
    ours = partial(command, "sports", "odds", *random_markets(1, count)[0].round(2), "--method", "shin")
    return Contest(ours, partial(python, "-c", "import numpy"), "import numpy")


def verb_command(verb, name):
    options = []
    if verb == "forecast":
        options = ["--match", *last_match(name), "--model", "dixon-coles"]
    elif verb == "season":
        options = ["--at", "2024-08-01"] if name == USUAL else ["--at", "2022-08-01", "--league", "L0"]
    ours = partial(command, "sports", verb, *paths(name), *options)
    if verb in ("report", "backtest", "efficiency") or (name == LARGE and verb != "features"):
        return Contest(ours)

    def table(output):
        return pl.read_csv(io.BytesIO(output.strip()), infer_schema_length=None)

    agree = {
        "forecast": lambda a, b: same_forecast(table(a), b),
        "luck": lambda a, b: same_bounds(table(a), table(b)),
        "features": lambda a, b: same_form(table(a), table(b)),
    }
    peer_name = "pandas script" if verb in ("luck", "features") else "penaltyblog script"
    return Contest(ours, partial(python, SCRIPTS, verb, *paths(name)), peer_name, agree.get(verb))


def first_report():
    line = ["sports", "report", *paths(USUAL)]
    return Contest(lambda: command(*line, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch())))
