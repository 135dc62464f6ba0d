"""Any classifier of `bateia.table`, on what was known of both sides before each match."""

from dataclasses import dataclass

import numpy as np

from bateia import table
from bateia.core.arrays import Floats, Ints
from bateia.core.errors import require_choice, require_seed
from bateia.sports.matches import Matches
from bateia.sports.models.base import Chances, base_rates
from bateia.sports.records import recent_form, side_ratings

_FIRST_FIT = 100
_GROWTH = 1.25
_MOST_RESULTS = 10_000
_LEAST_SHARE = 0.01
# A longer form stands for the season's record, which starts empty each year and is unknown for an added fixture.
_LONG_FORM = 4
_LONGEST_REST = 14


@dataclass(frozen=True)
class Classifier:
    """A classifier of results, on the home side's lead in ratings, form and rest, and on the venue.

    It is fitted anew whenever the results of earlier days have grown by a quarter, to the latest 10,000 of them, and
    its chances are calibrated on a held-out part. Before 100 results it gives their base rates.

    Parameters
    ----------
    name
        One of `table.CLASSIFIERS`.
    form
        How many of a side's last matches make its form. Four times as many make its longer form.
    """

    name: str
    form: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice(self.name, table.CLASSIFIERS, "--model")
        require_seed(self.seed)

    def forecast(self, matches: Matches, rows: Ints) -> Chances:
        days, results = matches.schedule.days, np.flatnonzero(matches.played)
        leads, is_neutral = self._leads(matches), matches.schedule.venue == 0
        # At a neutral venue the order of the sides means nothing, so such a match is also seen from the other side.
        mirrored = leads * np.append(-np.ones(leads.shape[1] - 1), 1)
        earlier = np.searchsorted(days[results], days[rows])
        sizes = np.round(_FIRST_FIT * _GROWTH ** np.arange(np.log(len(results) + 1) / np.log(_GROWTH))).astype(int)
        fits = np.searchsorted(sizes, earlier, side="right") - 1
        tasks, served = [], [np.flatnonzero(fits == fit) for fit in np.unique(fits[fits >= 0])]
        for places in served:
            known = results[: sizes[fits[places[0]]]][-_MOST_RESULTS:]
            turned, new = known[is_neutral[known]], rows[places]
            labels = np.append(matches.outcomes[known], 2 - matches.outcomes[turned])
            tasks.append((np.vstack([leads[known], mirrored[turned]]), labels, np.vstack([leads[new], mirrored[new]])))

        chances = base_rates(matches)[rows]
        for places, found in zip(served, table.class_chances(self.name, tasks, 3, self.seed), strict=True):
            own, other = np.split(found, 2)
            own = np.where(is_neutral[rows[places], None], (own + other[:, ::-1]) / 2, own)
            # A result that the fitted matches lack stays possible.
            chances[places] += (1 - _LEAST_SHARE) * (own - chances[places])
        return Chances(chances)

    def _leads(self, matches: Matches) -> Floats:
        """A column for each feature, and the venue last."""
        short, long = recent_form(matches, self.form, _LONG_FORM * self.form)
        rest, _ = short.pop("rest_days"), long.pop("rest_days")
        values = [*side_ratings(matches).values(), *short.values(), *long.values(), np.minimum(rest, _LONGEST_REST)]
        leads = np.column_stack([np.subtract(*sides.reshape(2, -1)) for sides in values])
        return np.column_stack([leads, matches.schedule.venue])
