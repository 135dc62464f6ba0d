"""The rhythms at which a team moves, opens and closes."""

import numpy as np
import polars as pl

from bateia.core.arrays import Floats

SERIES = ("centroid_x", "centroid_y", "spread", "area")
_PIECE_SECONDS = 600
_FEWEST_SECONDS = 60
_FEWEST_IN_A_PIECE = 15
_PADDED_SECONDS = 4800
_SHORTEST_CYCLE_SECONDS = 4
_SCHEMA = {"team": pl.String, "measure": pl.String, "cycles_per_minute": pl.Float64, "power": pl.Float64}


def frequencies(shape: pl.DataFrame) -> pl.DataFrame:
    """For each team and series of `team_shape`: its `dominant` and `median` frequency, in cycles a minute.

    The dominant one is the highest peak of the spectrum, and half the power lies below the median one.
    """
    return peaks(spectra(shape))


def peaks(spectrum: pl.DataFrame) -> pl.DataFrame:
    frequency, power = pl.col("cycles_per_minute"), pl.col("power")
    is_peak = (power > power.shift()) & (power >= power.shift(-1))
    found = spectrum.group_by("team", "measure", maintain_order=True).agg(
        dominant=frequency.filter(is_peak).sort_by(power.filter(is_peak)).last(),
        median=frequency.filter(power.cum_sum() >= 0.5).first(),
    )
    return found.with_columns(cycle_seconds=60 / pl.col("dominant"))


def spectra(shape: pl.DataFrame) -> pl.DataFrame:
    """Each frequency's share of the power: Lomb-Scargle periodograms of overlapping pieces, summed."""
    seconds = (
        shape.drop_nulls("area")
        .group_by("team", "period", second=pl.col("time").floor().cast(pl.Int64), maintain_order=True)
        .agg(pl.col(SERIES).mean())
    )
    tables = [pl.DataFrame(schema=_SCHEMA)]
    cycles = np.fft.rfftfreq(_PADDED_SECONDS)
    for (team,), own in seconds.group_by("team", maintain_order=True):
        pieces = [piece for period in own.partition_by("period") for piece in _pieces(period)]
        if not pieces or own.height < _FEWEST_SECONDS:
            continue
        # A rhythm must come round twice in a piece.
        slowest = 2 / max(piece.shape[1] for piece in pieces)
        kept = (cycles >= slowest) & (cycles <= 1 / _SHORTEST_CYCLE_SECONDS)
        powers = np.sum([periodogram(piece) for piece in pieces], axis=0)[:, kept]
        for measure, power in zip(SERIES, powers, strict=True):
            if power.sum() > 1e-12:
                columns = team, measure, 60 * cycles[kept], power / power.sum()
                tables.append(pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True))))
    return pl.concat(tables)


def _pieces(period: pl.DataFrame) -> list[Floats]:
    """Stretches that overlap by half, with a row for each series, a column for each second, and NaN in gaps."""
    second = period["second"].to_numpy() - period["second"][0]
    series = np.full((len(SERIES), second[-1] + 1), np.nan)
    series[:, second] = period.select(SERIES).to_numpy().T
    starts = range(0, max(1, second[-1] - _PIECE_SECONDS // 2), _PIECE_SECONDS // 2)
    pieces = (series[:, start : start + _PIECE_SECONDS] for start in starts)
    return [piece for piece in pieces if np.isfinite(piece[0]).sum() >= _FEWEST_IN_A_PIECE]


def periodogram(series: Floats) -> Floats:
    """Half the sum of squares that a sine wave of each frequency explains. Gaps are left out, not filled."""
    present = np.isfinite(series[0])
    sums = np.fft.rfft(np.nan_to_num(series - np.nanmean(series, axis=1, keepdims=True)), _PADDED_SECONDS)
    doubled = np.fft.fft(present, _PADDED_SECONDS)[2 * np.arange(sums.shape[1]) % _PADDED_SECONDS]
    # This shift of phase makes the sine and the cosine orthogonal over the seconds that are present.
    sums *= np.exp(-0.5j * np.angle(doubled))
    count, overlap = present.sum(), np.abs(doubled)
    return np.asarray(sums.real**2 / (count + overlap) + sums.imag**2 / np.maximum(count - overlap, 1e-6))
