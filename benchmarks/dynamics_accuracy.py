"""How often `adoption` is right in the worlds of examples/music_influence.py. The argument is the number of seeds."""

import sys
from collections import Counter

import polars as pl

from examples.music_influence import findings


def main(seeds):
    worlds = zip(*([part.findings for part in findings(seed).sections] for seed in range(seeds)), strict=True)
    print(
        "| World | Mean ratio | Mean net ratio | Interval holds 1 | Net interval holds 1 | Verdicts |\n"
        + "|---" * 6
        + "|"
    )
    for runs in worlds:
        days = pl.concat(run.table.head(1) for run in runs)
        means = (f"{days[name].mean():.2f}" for name in ("ratio", "net_ratio"))
        holds = (str(((days[f"{net}low"] <= 1) & (days[f"{net}high"] >= 1)).sum()) for net in ("", "net_"))
        verdicts = ", ".join(f"{n} {word}" for word, n in Counter(run.figures["verdict"] for run in runs).most_common())
        print("|", " | ".join([runs[0].title, *means, *holds, verdicts]), "|")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
