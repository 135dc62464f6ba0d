"""One reader for every way in which images are kept."""

import os
from functools import partial
from pathlib import Path
from typing import TypeAlias, Unpack

from bateia.core import progress
from bateia.core.errors import InputError
from bateia.core.words import counted
from bateia.files import FileOptions, Source
from bateia.images.dataset import ImageSet, index_of
from bateia.images.formats.decoding import IMAGE_NAME
from bateia.images.formats.idx import IDX_IMAGES, read_idx
from bateia.images.formats.layout import index_of_tree
from bateia.images.formats.tables import read_paths
from bateia.images.formats.trees import Tree, content, folder_tree, is_hidden, open_file, printable, zip_tree

Data: TypeAlias = "Source | ImageSet"


def read(
    data: Data,
    *,
    path: str | None = None,
    label: str | None = None,
    group: str | None = None,
    **options: Unpack[FileOptions],
) -> ImageSet:
    """List the images of a folder, a zip, IDX files, a table of paths, or one image file.

    Parameters
    ----------
    path, label
        The columns of a table, by name or position from 1.
    group
        What must stay on one side of a split, such as a specimen. For a table, a column. For folders, `folder`
        (those within each class folder) or a regular expression to find in the file's name.
    """
    if isinstance(data, ImageSet):
        return data
    if not isinstance(data, str | os.PathLike) or str(data) == "-":
        return read_paths(data, path, label, group, **options)
    place = Path(data)
    name = printable(Path(os.path.abspath(place)).name)  # noqa: PTH100  # A link keeps its own name.
    if not os.path.exists(place):  # noqa: PTH110  # pathlib raises on a name that is too long.
        raise InputError(f"{place} does not exist. Give a folder of images, a zip, or a table of paths and labels.")
    progress.update(f"Listing {name}")
    if place.is_dir():
        return _read_tree(place, name, folder_tree(place), group)
    if place.suffix.lower() == ".zip":
        return _read_tree(place, name, zip_tree(place), group)
    if IDX_IMAGES.search(name):
        beside = [file for file in place.parent.iterdir() if file == place or not IDX_IMAGES.search(file.name)]
        return _read_tree(place, name, {file.name: partial(open_file, file) for file in beside}, group)
    if IMAGE_NAME.search(name):
        index = index_of(path=[name], given=[printable(str(data))])
        return ImageSet(name, index, [partial(content, name, partial(open_file, place))])
    return read_paths(data, path, label, group, **options)


def _read_tree(place: Path, name: str, tree: Tree, group: str | None) -> ImageSet:
    visible = {path: opener for path, opener in tree.items() if not is_hidden(path)}
    if any(map(IDX_IMAGES.search, visible)):
        if group:
            raise InputError(f"{place} holds IDX files, whose images have no names for --group to go by.")
        return read_idx(name, visible)
    paths = sorted(filter(IMAGE_NAME.search, visible))
    if not paths:
        found = f"no image among its {counted(len(tree), 'file')}" if tree else "no files"
        raise InputError(f"{place} has {found}. Give a folder of images, with a folder for each class.")
    others = sorted(tree.keys() - set(paths))
    notes = [f"Passed over as hidden or not images: {counted(len(others), 'file')}, such as {o}." for o in others[:1]]
    above = printable(str(place / "_"))[:-1]
    index = index_of_tree(paths, [above + path.replace("/", os.sep) for path in paths], group)
    return ImageSet(name, index, [partial(content, path, tree[path]) for path in paths], notes)
