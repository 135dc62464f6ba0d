"""From files, standard input, frames or a network to batches of events."""

import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import PurePath
from typing import Any, TypeAlias

from bateia import files
from bateia.core import progress
from bateia.core.errors import InputError
from bateia.core.words import counted
from bateia.files.opening import display_name
from bateia.network.formats.documents import is_document
from bateia.network.formats.edges import read
from bateia.network.streams.batches import Batch
from bateia.network.streams.blocks import ROLES, Blocks
from bateia.network.streams.log import Log
from bateia.network.temporal import TemporalNetwork

Input: TypeAlias = "files.Source | TemporalNetwork"
Inputs: TypeAlias = "Input | Sequence[Input]"

_STREAMED = {*ROLES, "directed", "step", "origin", "time_unit", "timezone", "start", "end"}
_STREAMED |= files.FileOptions.__optional_keys__
_BATCHES_AHEAD = 3


class Feed:
    """Takes the options of `network.read`, and leaves to it what needs a whole network, such as `only`."""

    def __init__(self, options: Mapping[str, Any], *, needs_travel: bool) -> None:
        self.options = {name: value for name, value in options.items() if value is not None}
        self.blocks = Blocks(self.options, needs_travel=needs_travel)
        self.name = "The frame"
        self._notes: dict[str, str] = {}
        self._step: Fraction | None = None
        self._form: tuple[bool, bool, bool] | None = None

    @property
    def directed(self) -> bool:
        return self.blocks.directed is not False

    def notes(self, log: Log) -> list[str]:
        outside = [f"Left out: {counted(log.outside, 'event')} outside --start and --end."] if log.outside else []
        return [*self._notes.values(), *outside]

    def step(self, log: Log) -> int:
        """The ticks between the instants at which an interval can be crossed."""
        step = self._step or ("step" in self.options and log.clock.span_units(self.options["step"], "--step"))
        return max(1, int(step * log.clock.ticks_per_unit)) if step else log.step

    def require_events(self, log: Log) -> None:
        if not log.count:
            raise InputError(f"{self.name} has no event between --start and --end.")

    def require_streamed(self, consequence: str) -> None:
        if whole := self.options.keys() - _STREAMED:
            raise InputError(f"--{min(whole).replace('_', '-')} needs the whole network, so it {consequence}.")

    def all_batches(self, inputs: Inputs) -> Iterator[Batch]:
        """The batches of one input or of several, read on another thread while the last is being used."""
        several = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
        if not several:
            raise InputError("Give at least one file.")
        paths = [os.fspath(each) for each in several if isinstance(each, str | os.PathLike)]
        if len(set(map(os.path.realpath, paths))) < len(paths):
            raise InputError("A file is given twice, so its events would count twice. Give each once.")
        if len(several) > 1:
            self.require_streamed("takes one file only")
        events = 0
        for batch in _read_ahead(batch for each in several for batch in self.batches(each)):
            events += len(batch.start)
            progress.update(f"Read {events:,} events")
            yield batch
        if len(paths) > 1:
            self.name = f"{PurePath(display_name(paths[0])).name} and {counted(len(paths) - 1, 'more file')}"

    def batches(self, source: Input) -> Iterator[Batch]:
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        self.name = "The frame" if path is None else display_name(path)
        if isinstance(source, TemporalNetwork):
            if unfit := self.options.keys() - {"start", "end"}:
                raise TypeError(f"{unfit.pop()!r} is an option for reading, and this network has been read.")
            yield self._checked(self._whole(source))
        elif self.options.keys() - _STREAMED or is_document(source):
            yield self._checked(self._whole(read(source, **self.options)))
        else:
            yield from map(self._checked, self.blocks.of_source(source) if path is None else self.blocks.of_path(path))
            self.take_notes(self.blocks.notes)

    def take_notes(self, notes: Iterable[str]) -> None:
        """What is the same for every file is said once. What was left out is said for each."""
        for note in notes:
            key = note if note.startswith(("Left out", "Read as data")) else note.removeprefix(PurePath(self.name).name)
            self._notes.setdefault(key, note)

    def _whole(self, net: TemporalNetwork) -> Batch:
        self.name, self.blocks.directed = net.name, net.directed
        self._step = Fraction(net.step, net.clock.ticks_per_unit)
        self.take_notes(net.notes)
        return Batch.of(net)

    def _checked(self, batch: Batch) -> Batch:
        form = batch.kind == "intervals", batch.kind == "travel", batch.label is not None
        self._form = self._form or form
        if form != self._form:
            raise InputError(f"{self.name} differs from what came before it in having ends, durations or labels.")
        return batch


def _read_ahead(batches: Generator[Batch, None, None]) -> Iterator[Batch]:
    reader = ThreadPoolExecutor(1)
    try:
        coming = deque(reader.submit(next, batches, None) for _ in range(_BATCHES_AHEAD))
        while batch := coming.popleft().result():
            coming.append(reader.submit(next, batches, None))
            yield batch
    finally:
        reader.shutdown(cancel_futures=True)
        batches.close()
