"""What an analyst would write with pandas, NumPy and penaltyblog. It imports nothing of Bateia's.

python benchmarks/sports_peers.py SCRIPT FILE...
"""

import sys
import warnings

import numpy as np
import pandas as pd

DECAY, WINDOW = 0.0018, 5 * 365
BANDS = [1, 1.5, 2, 3, 5, 10, np.inf]

_NAMES = {"Div": "league", "Date": "date", "HomeTeam": "home", "AwayTeam": "away"}
_NAMES |= {"FTHG": "home_goals", "FTAG": "away_goals"}
_UNRATED = (("attack", 0.7), ("defence", -0.6))


def read(paths, columns=None):
    """Nothing is checked."""
    with warnings.catch_warnings(action="ignore"):
        frame = pd.concat(pd.read_csv(path, usecols=columns).dropna(subset="HomeTeam") for path in paths)
        return frame.assign(Date=pd.to_datetime(frame["Date"], dayfirst="/" in frame["Date"].iloc[0], format="mixed"))


def load(paths):
    """Only the results and Pinnacle's prices, in Bateia's order. A season starts in August."""
    frame = read(paths, [*_NAMES, *(book + outcome for book in ("PS", "PSC") for outcome in "HDA")])
    frame = frame.rename(columns=_NAMES).sort_values(["date", "league", "home"], ignore_index=True)
    season = frame["date"].dt.year - (frame["date"].dt.month < 8)
    outcome = 1 - np.sign(frame["home_goals"] - frame["away_goals"]).astype(int)
    return frame.assign(season=season, outcome=outcome, neutral=False)


def fit(past, day):
    from penaltyblog.models import DixonColesGoalModel

    columns = (past[name].to_numpy().copy() for name in ("home_goals", "away_goals", "home", "away"))
    weights = np.exp(-DECAY * (day - past["date"]).dt.days.to_numpy())
    model = DixonColesGoalModel(*columns, weights, past["neutral"].to_numpy().astype(int))
    with warnings.catch_warnings(action="ignore"):
        model.fit(minimizer_options={"maxiter": 2000})
    return model


def weekly_refits(frame, start):
    ahead, chances = frame[frame["date"] >= start], []
    for week, fixtures in ahead.groupby(ahead["date"].dt.to_period("W")):
        age = (week.start_time - frame["date"]).dt.days
        model = fit(frame[(age > 0) & (age <= WINDOW)], week.start_time)
        for home, away in zip(fixtures["home"], fixtures["away"], strict=True):
            is_known = home in model.teams and away in model.teams
            chances.append(model.predict(home, away).home_draw_away if is_known else [np.nan] * 3)
    return np.array(chances)


def forecast(frame):
    """The last match again, from the last five seasons of its league."""
    last = frame.iloc[-1]
    model = fit(frame[frame["league"] == last["league"]].tail(1900), last["date"])
    return model.predict(last["home"], last["away"]).home_draw_away[0]


def elo(frame):
    from penaltyblog.ratings import Elo

    system, chances = Elo(), []
    leads = (frame["home_goals"] - frame["away_goals"]).astype(int)
    for home, away, lead in zip(frame["home"].tolist(), frame["away"].tolist(), leads.tolist(), strict=True):
        chances.append(list(system.calculate_match_probabilities(home, away).values()))
        system.update_ratings(home, away, 1 - (lead > 0) + (lead < 0))
    return np.array(chances)


def evaluate(frame):
    """The RPS of Elo, penaltyblog's quickest model."""
    from penaltyblog.metrics import rps_average

    return rps_average(elo(frame), frame["outcome"].to_numpy())


def season(frame, simulations=10_000):
    """The first league's last season, with fixed ratings, ranked by points and goal difference alone."""
    frame = frame[frame["league"] == frame["league"].min()]
    home, away = np.nonzero(1 - np.eye(20))
    teams, fitted = (
        frame["home"].iloc[-380:].unique(),
        fit(frame.iloc[-2280:-380], frame["date"].iloc[-380]).get_params(),
    )
    attack, defence = (np.array([fitted.get(f"{k}_{team}", usual) for team in teams]) for k, usual in _UNRATED)
    rates = np.exp([attack[home] + defence[away] + fitted["home_advantage"], attack[away] + defence[home]])[:, None]
    rng, titles, hosts, guests = np.random.default_rng(0), np.zeros(20), np.eye(20)[home], np.eye(20)[away]
    for _ in range(simulations // 1000):
        margin = np.subtract(*rng.poisson(rates, (2, 1000, 380)))
        keys = [3.0 * (lead > 0) + (lead == 0) + lead / 1000 for lead in (margin, -margin)]
        titles += np.bincount(np.argsort(keys[0] @ hosts + keys[1] @ guests)[:, -1], minlength=20)
    return titles / simulations


def features(frame):
    """Without the ratings and the statistics."""
    sides = pd.concat(
        frame.assign(team=frame[one], scored=frame[f"{one}_goals"], conceded=frame[f"{other}_goals"], side=one)
        for one, other in (("home", "away"), ("away", "home"))
    ).sort_values("date", kind="stable").reset_index()  # fmt: skip
    lead = sides["scored"] - sides["conceded"]
    sides = sides.assign(wins=lead > 0, draws=lead == 0, losses=lead < 0, points=3 * (lead > 0) + (lead == 0))
    totals = ["wins", "draws", "losses", "points", "scored", "conceded"]
    seasons, careers = sides.groupby(["team", "season"]), sides.groupby("team")
    before = seasons[totals].cumsum() - sides[totals]
    recent = careers[["points", "scored", "conceded"]].transform(lambda x: x.shift().rolling(5, min_periods=1).mean())
    rates = before.div(seasons.cumcount(), axis=0).add_suffix("_rate")
    table = pd.concat([sides[["index", "side"]], before, rates, recent.add_prefix("recent_")], axis=1)
    table = table.assign(rest=careers["date"].diff().dt.days).pivot(index="index", columns="side")
    return table.set_axis([f"{side}_{name}" for name, side in table.columns], axis=1)


def luck(frame):
    rng, bounds = np.random.default_rng(0), []
    for _, games in frame.groupby(["league", "season"]):
        hosts, guests = (np.eye(20)[games[side].factorize(sort=True)[0]] for side in ("home", "away"))
        rates = np.bincount(games["outcome"]) / len(games)
        results, prizes = rng.choice(3, (5000, len(games)), p=rates), np.array([3.0, 1, 0])
        variances = (prizes[results] @ hosts + prizes[2 - results] @ guests).var(axis=1)
        bounds.append(1 - variances.mean() / np.quantile(variances, 0.975))
    return pd.DataFrame({"null_high": bounds})


def longshot_bias(frame):
    """Without intervals."""
    odds = frame[["PSCH", "PSCD", "PSCA"]].to_numpy()
    gains = pd.Series((odds * (frame["outcome"].to_numpy()[:, None] == np.arange(3)) - 1).ravel())
    return gains.groupby(pd.cut(odds.ravel(), BANDS, right=False), observed=True).mean().to_frame("yield")


if __name__ == "__main__":
    found = globals()[sys.argv[1]](load(sys.argv[2:]))
    print(found.to_csv(index=False) if isinstance(found, pd.DataFrame) else found)
