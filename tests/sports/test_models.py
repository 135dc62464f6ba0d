from datetime import date

import numpy as np
import polars as pl
import pytest
from pytest import approx  # noqa: PT013
from scipy import optimize, stats
from scipy.sparse.csgraph import connected_components

from bateia import InputError, sports
from bateia.sports import markets
from bateia.sports.models import kalman
from bateia.sports.models.implied import USUAL_RHO, implied_rates
from bateia.sports.scorelines import result_chances, score_markets

CHANCES = ["p_home", "p_draw", "p_away"]


def naive_grid(home, away, rho):
    grid = np.outer(stats.poisson.pmf(np.arange(60), home), stats.poisson.pmf(np.arange(60), away))
    grid[:2, :2] *= [[1 - home * away * rho, 1 + home * rho], [1 + away * rho, 1 - rho]]
    return grid


def test_the_plain_fit_reaches_the_likelihood_of_a_general_optimiser(results):
    rng = np.random.default_rng(0)
    matches = sports.read(results.head(240).with_columns(neutral=rng.random(240) < 0.2))
    days, home, away, venue = matches.schedule
    goals, weights = matches.pair("goals").T, 0.5 ** ((days[-1] + 1 - days) / 100)

    def loss(x):
        lam, mu = np.exp(x[home] + x[16 + away] + x[32] * venue), np.exp(x[away] + x[16 + home])
        low = [(goals[0] == h) & (goals[1] == a) for h, a in ((0, 0), (0, 1), (1, 0), (1, 1))]
        tau = np.select(low, [1 - lam * mu * x[33], 1 + lam * x[33], 1 + mu * x[33], 1 - x[33]], 1)
        return -weights @ (stats.poisson.logpmf(goals, [lam, mu]).sum(axis=0) + np.log(tau.clip(1e-9)))

    best = optimize.minimize(loss, np.zeros(34), method="BFGS")
    fit = sports.DixonColes(half_life=100, shrinkage=0).fit(matches)
    assert fit.log_likelihood == approx(-best.fun, abs=1e-5)
    assert (fit.home_advantage, fit.rho) == approx(best.x[32:], abs=1e-3)


@pytest.mark.parametrize(("home", "away", "rho"), [(1.6, 1.1, -0.1), (0.3, 4.0, 0.08), (11.0, 0.1, 0.0)])
def test_markets_match_a_score_grid(home, away, rho):
    grid, rates, rhos = naive_grid(home, away, rho), np.array([[home, away]]), np.array([rho])
    scored, conceded = np.indices(grid.shape)
    own = sports.score_grid(home, away, rho)
    assert own == approx(grid[: own.shape[0], : own.shape[1]])
    assert result_chances(rates, rhos)[0] == approx([grid[np.sign(scored - conceded) == s].sum() for s in (1, 0, -1)])
    for line, handicap in ((2.5, -0.5), (3.0, 0.0), (2.25, -0.75), (1.75, 1.25)):
        *likeliest, _, over, both, covers = score_markets(rates, rhos, line, np.array([handicap]))[0]
        assert grid[tuple(map(int, likeliest))] == approx(grid.max())
        assert both == approx(grid[1:, 1:].sum())
        # At the fair price, the two half stakes of a line make nothing on average.
        for chance, margin in ((over, scored + conceded - line), (covers, scored - conceded + handicap)):
            halves = [margin + shift for shift in ((-0.25, 0.25) if margin[0, 0] * 2 % 1 else (0, 0))]
            won, lost = (sum(grid[sign * half > 0].sum() for half in halves) for sign in (1, -1))
            assert won * (1 / chance - 1) == approx(lost, abs=1e-9)


def test_an_extreme_rho_leaves_no_negative_chance():
    for rho in (-1, 1):
        grid = sports.score_grid(5, 4, rho)
        assert grid.min() > 0
        assert grid.sum() == approx(1)


def test_implied_rates_invert_the_markets():
    rng = np.random.default_rng(0)
    rates, rho = rng.uniform(0.3, 3.5, (300, 2)), rng.uniform(-0.15, 0.05, 300)
    over = stats.poisson.sf(2, rates.sum(axis=1))
    assert implied_rates(result_chances(rates, rho), over) == approx(np.column_stack([rates, rho]), abs=1e-6)
    usual = result_chances(rates, np.full(300, USUAL_RHO))
    assert implied_rates(usual, over * np.nan)[:, :2] == approx(rates, abs=1e-6)


def test_without_drift_the_filter_is_least_squares(results):
    schedule = sports.read(results.head(60)).schedule
    implied = np.column_stack([np.random.default_rng(0).uniform(0.8, 2, (60, 2)), np.zeros(60)])
    still = kalman.Noise(0.01, *[0.0] * (len(kalman.Noise._fields) - 1))
    evidence = kalman.Evidence(implied, np.ones((60, 2)), np.ones((60, 2)))
    first_round = sports.read(results.head(60).with_columns(Date=date(2020, 1, 1))).schedule.days
    _, state = kalman.run_filter(schedule._replace(days=first_round), evidence, 16, (still, still))
    design = np.column_stack([np.eye(16)[schedule.home] - np.eye(16)[schedule.away], np.ones(60)])
    prior, pull = np.append(np.zeros(16), 0.28), np.diag([1 / 0.2] * 16 + [1 / 0.01])
    covariance = np.linalg.inv(design.T @ design / 0.01 + pull)
    assert state.covariance[0] == approx(covariance)
    assert state.mean[0] == approx(
        covariance @ (design.T @ np.log(implied[:, 0] / implied[:, 1]) / 0.01 + pull @ prior)
    )


def test_elo_by_hand(games):
    matches = games("2024-01-01,A,B,1,0", "2024-01-02,B,A,0,0", "2024-01-03,A,B,,")
    ratings = sports.Elo(k=20, home_advantage=0, provisional=0, margin=0).ratings(matches)
    change = 20 * (0.5 - 1 / (1 + 10 ** (20 / 400)))
    assert ratings == approx(np.array([[1500, 1500], [1490, 1510], [1510 - change, 1490 + change]]))


def test_pi_ratings_by_hand(games):
    matches = games("2024-01-01,A,B,4,1", "2024-01-02,A,B,,", "2024-01-02,B,A,,")
    moved = 0.1 * 3 * np.log10(1 + 3)
    own, other = 10 ** (moved / 3) - 1, 10 ** (0.3 * moved / 3) - 1
    assert sports.PiRatings(rate=0.1, carry=0.3).ratings(matches)[1:] == approx(
        np.array([[own, -own], [-other, other]])
    )


@pytest.mark.parametrize("model", ["market", "dixon-coles", "elo", "pi", sports.DixonColes(shrinkage=0)], ids=str)
def test_probabilities_are_sound_from_the_first_round(results, model):
    lopsided = results.head(64).with_columns(FTHG=pl.when(HomeTeam="Agate").then(12).otherwise(0), FTAG=0)
    for frame in (results.head(64), lopsided):
        chances = sports.walk_forward(sports.read(frame), model, "2000-01-01").select(CHANCES).to_numpy()
        assert chances.min() >= 0
        assert chances.sum(axis=1) == approx(1)


@pytest.mark.parametrize("model", ["market", "dixon-coles", "elo", "pi"])
def test_every_model_beats_base_rates_and_rates_a_promoted_team(league, model):
    assert sports.evaluate(league, model).scores.filter(forecaster="base rates")["rps_gap_high"].item() < 0
    new = sports.forecast(league, ("Promoted", "Jade"), model=model, allow_new=True)
    assert 0.1 < new["p_home"].item() < 0.7


@pytest.mark.parametrize("model", ["market", "dixon-coles", "elo", "pi"])
def test_a_neutral_venue_favours_neither_side(league, model):
    one, other = (
        sports.forecast(league, pair, model=model, neutral=True) for pair in (("Jade", "Opal"), ("Opal", "Jade"))
    )
    assert one["p_home"].item() == approx(other["p_away"].item())
    assert one["p_home"].item() < sports.forecast(league, ("Jade", "Opal"), model=model)["p_home"].item()


def test_ratings_outlast_a_gap_in_the_files(league):
    now, later = (sports.forecast(league, ("Jade", "Opal"), at=day, neutral=True) for day in (None, "2028-01-01"))
    assert abs(now["p_home"].item() - now["p_away"].item()) > 0.1
    assert later["p_home"].item() == approx(now["p_home"].item(), abs=0.03)


def test_expected_goals_keep_their_fractions(results):
    matches = sports.read(results[:, :6].with_columns(home_xg=0.9, away_xg=0.6))
    row = sports.forecast(matches, ("Jade", "Opal"), model=sports.DixonColes(xg_weight=1)).row(0, named=True)
    assert (row["expected_home_goals"], row["expected_away_goals"]) == approx((0.9, 0.6), rel=0.1)


def test_halves_and_corners(league):
    row = sports.forecast(league, ("Jade", "Opal"), counts={"corners": 10.5}).row(0, named=True)
    goals, corners = (row[f"expected_home_{what}"] + row[f"expected_away_{what}"] for what in ("goals", "corners"))
    assert row["expected_first_half_goals"] + row["expected_second_half_goals"] == approx(goals)
    assert row["expected_first_half_goals"] / goals == approx(0.4, abs=0.02)
    assert corners == approx(10, abs=1)
    assert row["p_over_corners"] == approx(stats.poisson.sf(10, corners), abs=0.01)


def test_counts_follow_scipys_negative_binomial():
    lines, means, spreads = np.array([[0.5, 10.5, 30.5, 590.5], [0.1, 9, 25, 600], [1 + 1e-6, 1.2, 3, 1.01]])
    expected = stats.nbinom.sf(np.floor(lines), means / (spreads - 1), 1 / spreads)
    assert markets._over(lines, means, spreads) == approx(expected, abs=1e-8)


def test_a_half_life_may_be_a_span(league):
    days, weeks = (sports.DixonColes(half_life=span).fit(league).ratings for span in (182, "26w"))
    assert days.equals(weeks)


@pytest.mark.parametrize("seed", range(5))
def test_pools_are_the_leagues_that_teams_link(seed):
    rng = np.random.default_rng(seed)
    home, away, leagues = rng.integers([[0], [150], [0]], [[150], [300], [60]], (3, 70))
    frame = pl.DataFrame({"home": home, "away": away, "league": leagues}).with_columns(
        date=date(2024, 1, 1), hg=1, ag=0
    )
    matches = sports.read(frame)
    rows = [{row["home"], row["away"], "league " + row["league"]} for row in matches.frame.to_dicts()]
    labels = connected_components(np.array([[bool(a & b) for a in rows] for b in rows]))[1]
    assert sorted(map(list, matches.pools)) == sorted(list(np.flatnonzero(labels == n)) for n in set(labels))


def test_the_default_model_suits_the_file(results, league):
    basketball = results[:, :6].with_columns(pl.col("FTHG") * 6 + 101, pl.col("FTAG") * 6 + 100)
    defaults = [sports.model_for(m).name for m in (league, sports.read(results[:, :6]), sports.read(basketball))]
    assert defaults == ["market", "dixon-coles", "elo"]
    assert sports.walk_forward(sports.read(basketball))["p_draw"].max() < 0.01
    with pytest.raises(InputError, match="--odds"):
        sports.walk_forward(sports.read(basketball), "market")


def test_separate_leagues_are_rated_apart(results, league):
    other = results.with_columns(pl.col("HomeTeam", "AwayTeam") + " B", FTHG=pl.col("FTAG") + 3, Div=pl.lit("Other"))
    both = sports.read(pl.concat([results, other]))
    own = sports.walk_forward(both, "dixon-coles").filter(~pl.col("home").str.ends_with(" B"))
    assert own["p_home"].to_numpy() == approx(sports.walk_forward(league, "dixon-coles")["p_home"].to_numpy())
    with pytest.raises(InputError, match="share no team"):
        sports.forecast(both, ("Jade", "Jade B"))


def test_a_model_of_the_users_own(league):
    class Coin:
        name = "coin"

        def forecast(self, matches, rows):
            return sports.Chances(np.full((len(rows), 3), 1 / 3))

    assert sports.evaluate(league, Coin()).scores.select("log_loss", "accuracy").row(0) == approx((np.log(3), 1 / 3))
