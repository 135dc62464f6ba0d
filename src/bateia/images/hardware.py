"""The device, the threads and the processes on which networks run."""

import atexit
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor, distributed

from bateia.core.chunks import map_chunks, thread_count
from bateia.core.errors import InputError
from bateia.images.storage import Array, batches

Job = TypeVar("Job")
Result = TypeVar("Result")


def device() -> torch.device:
    """BATEIA_DEVICE if it is set, else a CUDA or Apple GPU if there is one, else the processor."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [name for name, is_present in present.items() if is_present]
    name = os.environ.get("BATEIA_DEVICE") or usable[0]
    if name not in usable:
        raise InputError(f"BATEIA_DEVICE is {name!r}, but this machine has only: {', '.join(usable)}.")
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if name == "cuda" else torch.device(name)


def mixed_precision(on: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if on.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, enabled=on.type == "cpu" and torch.cpu._is_avx512_bf16_supported())


def as_input(pixels: Array, on: torch.device) -> Tensor:
    """Bytes of count × height × width × channels as the floats from 0 to 1 that networks take, channels last."""
    return torch.from_numpy(pixels).to(on).permute(0, 3, 1, 2) / 255


def as_pixels(images: Tensor) -> Array:
    return (images.detach() * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy()


@contextmanager
def threads(count: int) -> Iterator[None]:
    _keep_freed_memory()
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # Only a GPU's allocator has a type of its own.
        if not isinstance(error, torch.OutOfMemoryError) and "DefaultCPUAllocator" not in str(error):
            raise
        raise InputError("A step of training does not fit in memory. Give a smaller --batch-size or --size.") from error


def training_threads() -> int:
    return min(torch.get_num_threads(), thread_count())


def map_alone(work: Callable[[Job], Result], jobs: Sequence[Job], label: str) -> Iterator[Result]:
    """`work` on each job, without gradients. A job to each core beats all cores on each job."""

    def alone(job: Job) -> Result:
        torch.set_num_threads(1)
        with torch.no_grad():
            return work(job)

    with threads(1):
        yield from map_chunks(alone, jobs, label)


def map_batches(work: Callable[[Array], Result], rows: Array, size: int, label: str) -> Iterator[Result]:
    return map_alone(work, batches(rows, size), label)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Random numbers from `seed`, leaving the caller's own sequence as it was."""
    on = device()
    with torch.random.fork_rng(devices=[on] if on.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def is_first_process() -> bool:
    """False in the processes that `torchrun` starts besides the one that writes results."""
    return os.environ.get("RANK", "0") == "0" or "MASTER_ADDR" not in os.environ


def processes() -> tuple[int, int]:
    """This process's rank and the number of processes, which meet here if `torchrun` started them."""
    if "MASTER_ADDR" not in os.environ or int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return 0, 1
    if not distributed.is_initialized():
        on = device()
        if on.type == "cuda":
            torch.cuda.set_device(on)
        distributed.init_process_group("cpu:gloo,cuda:nccl" if on.type == "cuda" else "gloo")
        atexit.register(distributed.destroy_process_group)
    return distributed.get_rank(), distributed.get_world_size()


@cache
def _keep_freed_memory() -> None:
    """glibc hands freed blocks back to the system up to the largest that it has seen freed, and every step would
    then fault its tensors in again. Freeing one large block raises that bar, which saves a quarter of the time.
    """
    torch.empty(31 << 20, dtype=torch.uint8)
