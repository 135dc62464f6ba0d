"""What the folders above an image say: its class, its split and its group."""

import re
import unicodedata
from collections.abc import Sequence

import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.files import folded
from bateia.images.dataset import index_of

_SPLITS = {
    "train": r"train(ing)?|treino|treinamento",
    "validation": r"val|valid|validation|validacao|dev",
    "test": r"test(ing)?|teste|t10k",
}


def split_named(name: str) -> str | None:
    """The split that a folder or a cell names, if any.

    >>> [split_named(name) for name in ("Training_set", "seg_test", "validação", "contest")]
    ['train', 'test', 'validation', None]
    """
    plain = folded(name)
    return next((s for s, words in _SPLITS.items() if re.fullmatch(f"(seg)?({words})(set|data|images)?", plain)), None)


def index_of_tree(paths: Sequence[str], given: Sequence[str], group: str | None) -> pl.DataFrame:
    """The index of images at relative `paths`, which are sorted and use forward slashes."""
    places = [path.rpartition("/")[0] for path in paths]
    numbers = {place: number for number, place in enumerate(dict.fromkeys(places))}
    rows = [numbers[place] for place in places]
    folders = [unicodedata.normalize("NFC", place).split("/") if place else [] for place in numbers]
    # Archives wrap their content in a folder or two, perhaps beside a stray picture.
    while len(tops := {above[0] for above in folders if above}) == 1 and max(map(len, folders)) > 1:
        if split_named(*tops):
            break
        folders = [above[1:] for above in folders]
    named = {top: split_named(top) for top in tops}
    nested = {above[0] for above in folders if len(above) > 1}
    # Beside `car` and `bus`, `train` is a class.
    candidates = [top for top in named if named[top]]
    has_splits = bool(nested.intersection(candidates)) and len(candidates) >= min(2, len(named))
    splits = [named[above[0]] if has_splits and above else None for above in folders]
    if has_splits:
        folders = [above[1:] if split else [] for above, split in zip(folders, splits, strict=True)]
    labels = [above[0] if above else None for above in folders]
    groups = [None] * len(paths) if group is None else _groups(paths, [folders[row] for row in rows], group)
    label, split = (pl.Series(names, dtype=pl.String).gather(rows) for names in (labels, splits))
    return index_of(path=paths, label=label, split=split, group=groups, given=given)


def _groups(paths: Sequence[str], folders: Sequence[Sequence[str]], group: str) -> list[str | None]:
    """The folder within the class folder, or what a pattern finds in the file's name."""
    try:
        pattern = re.compile(group)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"--group {quoted(group)} is not a regular expression: {error}.") from None
    groups = []
    for path, above in zip(paths, folders, strict=True):
        if group == "folder":
            found = above[1] if len(above) > 1 else None
        else:
            match = pattern.search(path.rpartition("/")[2])
            found = match[min(pattern.groups, 1)] if match else None
        if above and not found:
            raise InputError(
                f"--group {quoted(group)} finds no group for {path}. Give `folder` for the folders within each class "
                "folder, or a pattern for the file name, such as '^[^_]+' for the text before the first underscore."
            )
        groups.append(found)
    return groups
