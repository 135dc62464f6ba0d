"""Testing every model on the same folds, and dropping those that can no longer win."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bateia.core.arrays import Floats
from bateia.table.formats.problem import Problem
from bateia.table.learning.catalogue import entries
from bateia.table.learning.learners import fit, in_parallel
from bateia.table.learning.measures import RANGES, HeldOut, Score, loss, scores_of, standard_error
from bateia.table.learning.splits import Fold
from bateia.table.learning.stages import run
from bateia.table.learning.steps import Prepared, Steps, prepare

_FOLDS_AT_ONCE = 2
_FEWEST_UNITS_TO_JUDGE = 100
_FEWEST_UNITS_TO_STOP = 4000
_CHEAP = 1000


@dataclass
class Race:
    problem: Problem
    folds: Sequence[Fold]
    steps: Steps
    measure: str
    seed: int
    results: dict[str, list[HeldOut]] = field(default_factory=dict)
    """For each model, its first so many folds."""

    def run(self, models: Sequence[str], *, thorough: bool = False, may_stop: bool = False) -> None:
        """All run the first fold, and the hopeful go on. One that is dropped returns if its conqueror falls back.

        With `may_stop`, the race ends once the leader is the only hopeful one and enough rows have scored it.
        """
        self.results = {name: [] for name in models}
        running = list(models)
        while running:
            start = min(len(self.results[name]) for name in running)
            numbers = range(start, min(start + (_FOLDS_AT_ONCE if start else 1), len(self.folds)))
            self._run_folds([name for name in running if len(self.results[name]) == start], numbers)
            leader = self.leader()
            hopeful = [name for name in models if thorough or name == leader or not self._is_hopeless(name, leader)]
            if may_stop and hopeful == [leader] and self._units(leader) >= _FEWEST_UNITS_TO_STOP:
                break
            kept = [name for name in models if name in hopeful or self._cost(name) < _CHEAP]
            running = [name for name in kept if len(self.results[name]) < len(self.folds)]

    def leader(self) -> str:
        """The best of those that have run most folds. A tie goes to the surer classifier, then to the plainer model."""
        most = max(map(len, self.results.values()))

        def standing(name: str) -> tuple[float, float]:
            value = self._loss(name).value
            second = loss(self.tested(name), "log_loss").value if self.problem.classes else 0
            return np.inf if np.isnan(value) else float(f"{value:.9g}"), second

        return min((name for name, parts in self.results.items() if len(parts) == most), key=standing)

    def tested(self, name: str, folds: int | None = None) -> HeldOut:
        return HeldOut.joined(self.results[name][:folds])

    def scores(self, measures: Sequence[str]) -> dict[str, dict[str, float]]:
        """Each model's measures over the folds that the winner ran.

        Folds differ in difficulty, so those of a dropped model are moved as the winner's move from its folds to those.
        """
        winner = self.leader()
        found = {name: scores_of(self.tested(name), measures) for name in self.results}
        for count in {len(parts) for parts in self.results.values()} - {len(self.results[winner])}:
            partial = scores_of(self.tested(winner, count), measures)
            for name in (name for name, parts in self.results.items() if len(parts) == count):
                found[name] |= _moved(found[name], partial, found[winner], measures)
        return found

    def _run_folds(self, models: Sequence[str], numbers: range) -> None:
        problem, classes = self.problem, len(self.problem.classes)

        def share(number: int) -> tuple[Prepared, Floats]:
            prepared = prepare(problem, self.folds[number].fitted, self.steps, self.seed)
            return prepared, prepared.apply(problem.cells[self.folds[number].scored])

        def test(job: tuple[str, int]) -> HeldOut:
            (prepared, unseen), rows = shared[job[1]], self.folds[job[1]].scored
            chain = fit(job[0], prepared.features, prepared.target, classes, self.seed, variables=prepared.variables)
            return HeldOut(problem.target[rows], run(chain, unseen), np.full(len(rows), job[1]), problem.units[rows])

        label = f"Comparing on fold {numbers[-1] + 1} of {len(self.folds)}"
        shared = dict(zip(numbers, in_parallel(share, numbers, label), strict=True))
        jobs = [(name, n) for name in sorted(models, key=lambda name: -self._cost(name)) for n in numbers]
        for (name, _), result in zip(jobs, in_parallel(test, jobs, label), strict=True):
            self.results[name].append(result)

    def _cost(self, name: str) -> int:
        return entries(len(self.problem.classes))[name].cost * len(self.folds[0].fitted)

    def _units(self, name: str) -> int:
        return int(np.count_nonzero(np.bincount(self.tested(name).units)))

    def _loss(self, name: str, folds: int | None = None) -> Score:
        return loss(self.tested(name, folds), self.measure)

    def _is_hopeless(self, name: str, leader: str) -> bool:
        """Behind, and even at best, two standard errors of the gap up, not ahead by one standard error of the score."""
        count, units = len(self.results[name]), self.tested(name).units
        if self._units(name) < _FEWEST_UNITS_TO_JUDGE:
            return False
        own, best = self._loss(name), self._loss(leader, count)
        gap, doubt = own.value - best.value, standard_error(own.influence - best.influence, units)
        final_error = standard_error(best.influence, units) * (count / len(self.folds)) ** 0.5
        has_collapsed = self._loss(leader).value > own.value + 2 * standard_error(own.influence, units)
        return bool(gap >= 0 and gap - 2 * doubt > -final_error and not has_collapsed)


def _moved(
    own: Mapping[str, float], before: Mapping[str, float], after: Mapping[str, float], measures: Sequence[str]
) -> dict[str, float]:
    """Squared errors and the rest shift by a difference, so that the measures still agree with each other."""
    moved = {name: own[name] - before[name] + after[name] for name in measures}
    moved = {name: float(np.clip(value, *RANGES[name])) for name, value in moved.items()}
    return moved | ({"rmse": moved["mse"] ** 0.5} if "mse" in moved else {})
