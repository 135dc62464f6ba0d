"""`@kernel`: the one way in which Bateia compiles a hot loop."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

from bateia.core import progress

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` with Numba: serial, free of the GIL, and cached on disk where that is possible.

    Import other kernels, named tuples and constants by name, so that the cache sees when they change.
    """
    stamp = _stamp_of_imports(function)
    # Numba names its cache files after the function, and watches only the function's own file.
    function.__qualname__ += f"_{stamp}"
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    compiled.bateia_stamp = stamp
    try:  # noqa: SIM105
        compiled._cache = _LeanCache(function)
    except RuntimeError:
        pass  # No folder is writable, so each run compiles.
    return cast(Function, compiled)


class _LeanCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own cache loads the whole compiler first, and SciPy with it. Compiled code needs only the runtime."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:
            # The disk is full. The index may already name code that was not written, or older code.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def _stamp_of_imports(function: Callable[..., Any]) -> str:
    """A digest of everything from other files that could be compiled into `function`."""
    digest = hashlib.sha256()
    for name, value in function.__globals__.items():
        if isinstance(value, int | float):
            digest.update(f"{name}={value}".encode())
        elif isinstance(value, type) and issubclass(value, tuple):
            digest.update(repr(getattr(value, "_fields", ())).encode())
        elif isinstance(value, numba.core.dispatcher.Dispatcher) and value.__module__ != function.__module__:
            digest.update(Path(inspect.getfile(value.py_func)).read_bytes())
            digest.update(getattr(value, "bateia_stamp", "").encode())
    return digest.hexdigest()[:8]


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if hasattr(started.data["dispatcher"], "bateia_stamp"):
            _announce_once()

    def on_end(self, ended: Any) -> None:
        pass


@cache
def _announce_once() -> None:
    progress.say("Compiling the fast loops for this machine. It takes some seconds, on the first run only.")


event.register("numba:compile", _CompileNotice())
