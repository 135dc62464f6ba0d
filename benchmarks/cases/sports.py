"""Forecasts, odds and staking beside penaltyblog, the `shin` package, or else a plain NumPy or pandas script.

Library cases start from matches that both sides have already read.
"""

import io
import tempfile
import warnings
from functools import cache, partial

import numpy as np
import polars as pl

from bateia import sports
from benchmarks.contest import Contest, command, data_file, python, scratch

SEASONS = [f"football-data/E0_{year:02}{year + 1:02}.csv" for year in range(12, 25)]
FILES = {
    "1 season": SEASONS[-1:],
    "13 seasons": SEASONS,
    "Brazil": ["football-data/BRA.csv", "brasileirao/campeonato-brasileiro-full.csv"],
    "internationals": ["international/results.csv.gz"],
}
LARGE = "generated 60k"  # Twelve leagues of 13 seasons, to which nothing was tuned.
DECAY, WINDOW = 0.0018, 5 * 365
PLAIN = {"half_life": np.log(2) / DECAY, "shrinkage": 0}
UNRATED = (("attack", 0.7), ("defence", -0.6))

PEER_FORECAST = """
import sys, pandas as pd, penaltyblog as pb
df = pd.concat(pd.read_csv(name, usecols=["Date", "HomeTeam", "AwayTeam", "FTHG", "FTAG"]) for name in sys.argv[1:])
df = df.dropna().tail(1900)
weights = pb.models.dixon_coles_weights(pd.to_datetime(df.Date, dayfirst=True), 0.0018)
columns = (df[name].to_numpy().copy() for name in ("FTHG", "FTAG", "HomeTeam", "AwayTeam"))
model = pb.models.DixonColesGoalModel(*columns, weights)
model.fit()
print(model.predict("Arsenal", "Chelsea").home_draw_away)
"""


def cases():
    yield "sports weekly refits", partial(weekly_refits, PLAIN | {"window": WINDOW})
    yield "sports weekly refits, default settings", partial(weekly_refits, {})
    yield "sports fit 1 season", partial(one_fit, "1 season", "2024-01-01")
    yield "sports fit internationals", partial(one_fit, "internationals", "2018-01-01")
    for markets in (1, 1000, 100_000):
        yield f"sports shin {markets:,}", partial(shin_method, markets)
    for method in ("power", "odds-ratio"):
        yield f"sports margin {method} 2,000", partial(margin, method)
    for bets in (3, 10):
        yield f"sports kelly {bets} outcomes", partial(kelly, bets)
    yield "sports season 100,000", partial(season, 100_000)
    yield "sports season 1,000", partial(season, 1000)
    for name in ("13 seasons", LARGE):
        for case in (read, features, luck, backtest, evaluate, efficiency):
            yield f"sports library {case.__name__} {name}", partial(case, name)
        for model in ("elo", "pi"):
            yield f"sports library {model} {name}", partial(ratings, model, name)
    yield "sports command odds", odds_command
    yield "sports command forecast 13 seasons", forecast_command
    yield (
        "sports command season 100,000",
        partial(alone, "season", "13 seasons", "--at", "2024-08-01", "--simulations", 10**5),
    )
    for verb in ("evaluate", "backtest", "luck", "features", "efficiency"):
        for name in ("13 seasons", LARGE):
            yield f"sports command {verb} {name}", partial(alone, verb, name)
    for name in (*FILES, LARGE):
        yield f"sports report {name}", partial(alone, "report", name)
    yield "sports report 13 seasons, first run", first_report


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
            "Date": np.datetime64("2010-08-14") + 7 * weeks + rng.integers(3, size=len(weeks)),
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


def as_pandas(matches):
    import pandas as pd

    return pd.DataFrame({column.name: column.to_numpy() for column in matches.frame[:, :10]})


def peer_fit(past, day):
    from penaltyblog.models import DixonColesGoalModel

    columns = (past[name].to_numpy().copy() for name in ("home_goals", "away_goals", "home", "away"))
    weights = np.exp(-DECAY * (day - past["date"]).dt.days.to_numpy())
    model = DixonColesGoalModel(*columns, weights, past["neutral"].to_numpy().astype(int))
    with warnings.catch_warnings(action="ignore"):
        model.fit(minimizer_options={"maxiter": 2000})
    return model


def weekly_refits(settings):
    matches = sports.read(paths("13 seasons"))
    frame = as_pandas(matches)

    def peer():
        ahead, chances = frame[frame["date"] >= "2020-08-01"], []
        for week, fixtures in ahead.groupby(ahead["date"].dt.to_period("W")):
            age = (week.start_time - frame["date"]).dt.days
            model = peer_fit(frame[(age > 0) & (age <= WINDOW)], week.start_time)
            for home, away in zip(fixtures["home"], fixtures["away"], strict=True):
                is_known = home in model.teams and away in model.teams
                chances.append(model.predict(home, away).home_draw_away if is_known else [np.nan] * 3)
        return np.array(chances)

    def agree(ours, theirs):
        """penaltyblog bounds its ratings, which shows in a promoted team's first weeks."""
        return np.nanquantile(np.abs(ours["p_home"].to_numpy() - theirs[:, 0]), 0.95) < 0.005

    ours = partial(sports.walk_forward, matches, sports.DixonColes(refit=7, **settings), "2020-08-01")
    return Contest(ours, peer, "penaltyblog", agree if settings else None)


def one_fit(name, since):
    frame = sports.read(paths(name)).frame.filter(pl.col("date") >= pl.lit(since).str.to_date())
    matches = sports.read(frame.select("date", "home", "away", "home_goals", "away_goals", "neutral"))
    past = as_pandas(matches)
    return Contest(
        partial(sports.DixonColes(**PLAIN, window=np.inf).fit, matches),
        partial(peer_fit, past, past["date"].max() + np.timedelta64(1, "D")),
        "penaltyblog",
        lambda ours, theirs: ours.log_likelihood >= theirs.loglikelihood - 1e-3,
    )


def random_markets(count, outcomes=3):
    rng = np.random.default_rng(0)
    return 1 / (rng.dirichlet(np.full(outcomes, 4.0), count) ** rng.uniform(0.9, 0.98, (count, 1)))


def shin_method(count):
    import shin

    odds = random_markets(count)
    rows = odds.tolist()
    return Contest(
        partial(sports.fair_probabilities, odds, "shin"),
        lambda: [shin.calculate_implied_probabilities(row) for row in rows],
        "shin",
        partial(np.allclose, atol=1e-8),
    )


def margin(method):
    from penaltyblog.implied import calculate_implied

    odds = random_markets(2000)
    return Contest(
        partial(sports.fair_probabilities, odds, method),
        lambda: [calculate_implied(row, method=method.replace("-", "_")).probabilities for row in odds.tolist()],
        "penaltyblog",
        partial(np.allclose, atol=1e-6),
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


def season(simulations):
    """The script fits penaltyblog's model, holds its ratings fixed, and ranks by points and goal difference alone."""
    matches = sports.read(paths("13 seasons"))
    home, away = np.nonzero(1 - np.eye(20))
    frame = as_pandas(matches)
    past, teams = frame.iloc[-2280:-380], frame["home"].iloc[-380:].unique()

    def script():
        fitted = peer_fit(past, frame["date"].iloc[-380]).get_params()
        attack, defence = (np.array([fitted.get(f"{k}_{team}", usual) for team in teams]) for k, usual in UNRATED)
        rates = np.exp([attack[home] + defence[away] + fitted["home_advantage"], attack[away] + defence[home]])[:, None]
        rng, titles, hosts, guests = np.random.default_rng(0), np.zeros(20), np.eye(20)[home], np.eye(20)[away]
        for _ in range(simulations // 1000):
            margin = np.subtract(*rng.poisson(rates, (2, 1000, 380)))
            keys = [3.0 * (lead > 0) + (lead == 0) + lead / 1000 for lead in (margin, -margin)]
            titles += np.bincount(np.argsort(keys[0] @ hosts + keys[1] @ guests)[:, -1], minlength=20)
        return titles

    return Contest(partial(sports.season, matches, "2024-08-01", simulations=simulations), script, "penaltyblog, NumPy")


def read(name):
    import pandas as pd

    def script():
        with warnings.catch_warnings(action="ignore"):
            frame = pd.concat(pd.read_csv(path).dropna(subset="HomeTeam") for path in paths(name))
            return frame.assign(Date=pd.to_datetime(frame["Date"], dayfirst=True, format="mixed"))

    return Contest(partial(sports.read, paths(name)), script, "pandas, unchecked", lambda a, b: len(a) == len(b))


def features(name):
    """The script leaves out the ratings and the statistics."""
    import pandas as pd

    matches = sports.read(paths(name))
    frame = as_pandas(matches)

    def script():
        sides = pd.concat(
            frame.assign(team=frame[one], scored=frame[f"{one}_goals"], conceded=frame[f"{other}_goals"], side=one)
            for one, other in (("home", "away"), ("away", "home"))
        ).sort_values("date", kind="stable").reset_index()  # fmt: skip
        lead = sides["scored"] - sides["conceded"]
        sides = sides.assign(wins=lead > 0, draws=lead == 0, losses=lead < 0, points=3 * (lead > 0) + (lead == 0))
        totals = ["wins", "draws", "losses", "points", "scored", "conceded"]
        seasons, careers = sides.groupby(["team", "season"]), sides.groupby("team")
        before = seasons[totals].cumsum() - sides[totals]
        recent = careers[["points", "scored", "conceded"]].transform(
            lambda x: x.shift().rolling(5, min_periods=1).mean()
        )
        rates = before.div(seasons.cumcount(), axis=0).add_suffix("_rate")
        table = pd.concat([sides[["index", "side"]], before, rates, recent.add_prefix("recent_")], axis=1)
        return table.assign(rest=careers["date"].diff().dt.days).pivot(index="index", columns="side")

    def agree(ours, theirs):
        return np.allclose(ours["home_form"].to_numpy(), theirs["recent_points", "home"], equal_nan=True)

    return Contest(partial(sports.features, matches), script, "pandas script", agree)


def luck(name):
    matches = sports.read(paths(name))
    frame = as_pandas(matches)

    def script():
        rng, bounds = np.random.default_rng(0), []
        for _, games in frame.groupby(["league", "season"]):
            hosts, guests = (np.eye(20)[games[side].factorize(sort=True)[0]] for side in ("home", "away"))
            rates = games["result"].value_counts(normalize=True)[["H", "D", "A"]]
            results, prizes = rng.choice(3, (5000, len(games)), p=rates), np.array([3.0, 1, 0])
            variances = (prizes[results] @ hosts + prizes[2 - results] @ guests).var(axis=1)
            bounds.append(1 - variances.mean() / np.quantile(variances, 0.975))
        return bounds

    return Contest(
        partial(sports.luck, matches), script, "NumPy script", lambda a, b: np.allclose(a["null_high"], b, atol=0.04)
    )


def backtest(name):
    """penaltyblog is handed the bets, and plays one plan once. Bateia also forecasts, and replays 2,000 times."""
    from penaltyblog.backtest import Backtest

    matches = sports.read(paths(name))
    ours = partial(sports.backtest, matches, plans="fixed", bankroll=1e6, stake=1)
    bets = ours().bets
    frame = as_pandas(matches).merge(as_bets(bets), how="left", on=["date", "home", "away"])

    def place(context):
        if context.fixture["odds"] > 1:
            context.account.place_bet(context.fixture["odds"], 1, int(context.fixture["profit"] > 0))

    def peer():
        test = Backtest(frame, str(bets["date"][0]), str(bets["date"][-1]))
        test.start(1e6, place)
        return test.results()

    return Contest(ours, peer, "penaltyblog", lambda a, b: np.isclose(a.plans["profit"][0], b["Profit"]))


def as_bets(bets):
    import pandas as pd

    return pd.DataFrame({name: bets[name].to_numpy() for name in ("date", "home", "away", "odds", "profit")})


def ratings(model, name):
    from penaltyblog.ratings import Elo, PiRatingSystem

    matches = sports.read(paths(name))
    margins = matches.frame.select("home", "away", pl.col("home_goals") - pl.col("away_goals")).rows()

    def peer():
        system, chances = Elo() if model == "elo" else PiRatingSystem(), []
        for home, away, lead in margins:
            chances.append(system.calculate_match_probabilities(home, away))
            system.update_ratings(home, away, 1 - (lead > 0) + (lead < 0) if model == "elo" else lead)
        return chances

    return Contest(partial(sports.walk_forward, matches, model, "1900-01-01"), peer, "penaltyblog")


def evaluate(name):
    return Contest(partial(sports.evaluate, sports.read(paths(name))))


def efficiency(name):
    return Contest(partial(sports.findings.efficiency, sports.read(paths(name))))


def odds_command():
    ours = partial(command, "sports", "odds", 1.2, 4.33, 34, "--method", "shin")
    return Contest(ours, partial(python, "-c", "import numpy"), "import numpy")


def forecast_command():
    def agree(ours, theirs):
        return abs(pl.read_csv(io.BytesIO(ours))["p_home"][0] - float(theirs.strip(b"[").split(b",")[0])) < 0.05

    ours = alone("forecast", "13 seasons", "--match", "Arsenal", "Chelsea", "--model", "dixon-coles").ours
    return Contest(ours, partial(python, "-c", PEER_FORECAST, *paths("13 seasons")), "penaltyblog script", agree)


def alone(verb, name, *options):
    return Contest(partial(command, "sports", verb, *paths(name), *options))


def first_report():
    line = ["sports", "report", *paths("13 seasons")]
    return Contest(lambda: command(*line, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch())))
