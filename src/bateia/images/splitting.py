"""Which images train, which validate and which test."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.core.words import counted, listed
from bateia.images.dataset import ImageSet, Pixels
from bateia.images.duplicates import clusters, identical_pairs, similar_pairs
from bateia.images.recipe import MOST_CLASSES
from bateia.images.storage import Array

_VALIDATION_SHARE = 0.1
_MOST_VALIDATION = 2000


@dataclass(frozen=True)
class Split:
    """Rows of an image set. `labels` numbers each row's class, -1 for none; `twins` its cluster of near-duplicates."""

    classes: list[str]
    labels: Array
    training: Array
    validation: Array
    test: Array
    twins: Array
    left_out: dict[int, str]
    notes: list[str]

    @property
    def leaks(self) -> Array:
        """Each test image that has a near-duplicate in training or validation, after one such duplicate."""
        example = np.full(len(self.twins), -1)
        for rows in (self.validation, self.training):
            example[self.twins[rows]] = rows
        pairs = np.column_stack([example[self.twins[self.test]], self.test])
        return pairs[pairs[:, 0] >= 0]

    def counts(self, rows: Array) -> Array:
        return np.bincount(self.labels[rows], minlength=len(self.classes))


def classes_of(images: ImageSet, rows: Array | None = None) -> list[str]:
    """The classes that have training images, with numbers in names sorted by value."""
    index = images.index if rows is None else images.index[rows]
    names = index.filter(pl.col("split").fill_null("train") == "train")["label"].drop_nulls().unique().to_list()
    if len(names) < 2:
        found = f"only one class, {quoted(names[0])}," if names else "no labelled images"
        raise InputError(
            f"{images.name} has {found} to train on, and a classifier needs two classes. "
            "Put each class in a folder of its own, or name a table's column of labels with --label."
        )
    if len(names) > MOST_CLASSES:
        raise InputError(f"{images.name} has {len(names):,} classes, and the limit is {MOST_CLASSES:,}. Check --label.")
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))


def numbered(images: ImageSet, classes: list[str]) -> tuple[Array, dict[int, str]]:
    """Each image's place among `classes`, and the reason for each that has none."""
    names = images.index["label"]
    labels = names.replace_strict(classes, range(len(classes)), default=-1, return_dtype=pl.Int64).to_numpy()
    reasons = {
        row: "no label" if names[row] is None else f"its class {quoted(names[row])} has no training images"
        for row in np.flatnonzero(labels < 0).tolist()
    }
    return labels, reasons


def split(pixels: Pixels, test_share: float, seed: int) -> Split:
    """Keep the sides that the data gives, and draw the others from its training images, class by class."""
    images, notes = pixels.images, []
    classes = classes_of(images, pixels.readable)
    labels, left_out = numbered(images, classes)
    rows = pixels.readable[labels[pixels.readable] >= 0]
    sides = images.index["split"].fill_null("train").gather(rows)
    training, validation, test = (rows[(sides == side).to_numpy()] for side in ("train", "validation", "test"))

    same = identical_pairs(pixels, rows)
    twins = clusters(len(images), np.concatenate([same, similar_pairs(pixels, rows)]))
    if _most_are_alike(twins[training], labels[training]):
        twins = clusters(len(images), same)
        notes.append("Most images look alike, as from a fixed camera, so only identical ones count as duplicates.")
    units = clusters(len(images), np.concatenate([np.column_stack([twins[rows], rows]), _group_pairs(images, rows)]))
    together = "near-duplicates and groups" if images.index["group"].count() else "near-duplicates"

    rng = np.random.default_rng(seed)
    if not len(test) and len(validation):
        test, validation = validation, test
        notes.append("There are no test images, so the given validation images serve as the test and choose nothing.")
    elif not len(test) and test_share:
        training, test = _held_out(training, labels, units, test_share, rng)
        if not len(test):
            raise InputError(
                f"{images.name} has too few separate images to hold some out for a test, with {together} kept "
                "together. Add images, or train without a test by --test-share 0."
            )
        notes.append(f"Held out for the test: {counted(len(test), 'image')}, with {together} kept on one side.")
    if not len(validation):
        share = min(_VALIDATION_SHARE, _MOST_VALIDATION / len(training))
        training, validation = _held_out(training, labels, units, share, rng)
        notes.append(f"Held out from training for validation and calibration: {counted(len(validation), 'image')}.")
    if untested := [quoted(classes[n]) for n in np.setdiff1d(labels[training], labels[test])] if len(test) else []:
        notes.append(f"No test images, and so no scores, for {listed(untested[:10])}{'…' * (len(untested) > 10)}.")
    return Split(classes, labels, training, validation, test, twins, left_out, notes)


def _most_are_alike(twins: Array, labels: Array) -> bool:
    """Whether clusters swallow the data: one of many images holds over half of some class."""
    cells, sizes = np.unique(labels * (twins.max() + 1) + twins, return_counts=True)
    totals = np.bincount(labels)[cells // (twins.max() + 1)]
    return bool(sizes[(sizes > totals / 2) & (sizes >= 5)].sum() > len(labels) / 2)


def _group_pairs(images: ImageSet, rows: Array) -> Array:
    members = images.index[rows].select("group", row=pl.Series(rows)).drop_nulls()
    return members.select(pl.col("row").first().over("group").alias("first"), "row").to_numpy().astype(int)


def _held_out(rows: Array, labels: Array, units: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """The rows kept and those held out: whole units, about `share` of each class, and never all of a class."""
    totals = np.bincount(labels[rows])
    wanted, taken = share * totals, np.zeros_like(totals)
    by_unit = rows[np.argsort(units[rows], kind="stable")]
    bounds = np.append(np.unique(units[by_unit], return_index=True)[1], len(rows))
    order = rng.permutation(len(bounds) - 1)
    chosen: set[int] = set()
    # Units that bring the counts closer to the share come first. If all are too large, one is better than none.
    for is_last_resort in (False, True):
        for unit in order:
            counts = np.bincount(labels[by_unit[bounds[unit] : bounds[unit + 1]]], minlength=len(totals))
            helps = counts @ (2 * (wanted - taken) - counts) > 0
            if (taken + counts < totals).all() and (helps or (is_last_resort and not chosen)):
                taken += counts
                chosen.add(units[by_unit[bounds[unit]]])
                if (taken >= wanted - 0.5).all():
                    break
        if chosen or wanted.sum() < 1:
            break
    is_held = np.isin(units[rows], list(chosen))
    return rows[~is_held], rows[is_held]
