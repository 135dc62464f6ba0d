"""Players of an invented basketball league, of four planted types. Some were traded, and have three rows."""

import numpy as np
import polars as pl

from bateia import files

# Each type's usual points, rebounds, assists, blocks and three-pointers in a game.
TYPES = {
    "guard": (17, 3.5, 7.5, 0.3, 1.6),
    "wing": (13, 4, 2, 0.4, 3),
    "centre": (12, 10.5, 1.8, 1.8, 0.2),
    "reserve": (4, 2, 1, 0.25, 0.5),
}
_STATISTICS = ["points", "rebounds", "assists", "blocks", "threes"]
_SYLLABLES = ["ba", "co", "du", "fe", "gi", "la", "mo", "ne", "pi", "ra", "so", "tu", "va", "zé"]
_TEAMS = ["Herons", "Jaguars", "Otters", "Toucans", "Tapirs", "Wolves"]
_PLAYERS, _TRADED = 180, 12


def sample(seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    names = [f"{first}{second}".title() for first in _SYLLABLES for second in _SYLLABLES][:_PLAYERS]
    roles = rng.choice(list(TYPES), _PLAYERS, p=[0.2, 0.28, 0.17, 0.35])
    usual = np.array([TYPES[role] for role in roles])
    players = pl.DataFrame(
        {
            "player": names,
            "role": roles,
            "team": rng.choice(_TEAMS, _PLAYERS),
            "games": np.where(roles == "reserve", rng.integers(20, 50, _PLAYERS), rng.integers(55, 80, _PLAYERS)),
            **dict(zip(_STATISTICS, (usual * rng.lognormal(0, 0.14, usual.shape)).round(1).T, strict=True)),
        }
    )
    traded = players[rng.choice(_PLAYERS, _TRADED, replace=False)]
    games = pl.col("games")
    stints = [
        traded.with_columns(team=pl.lit("TOT")),
        traded.with_columns(games=games // 3),
        traded.with_columns(team=pl.lit("Foxes"), games=games - games // 3),
    ]
    return pl.concat([players.join(traded, "player", "anti"), *stints]).sort("player", maintain_order=True)


def sample_files(seed: int) -> dict[str, bytes]:
    return {"players.csv": files.csv_bytes(sample(seed))}
