"""Progress on standard error. Work always reports here; nothing is printed outside `shown()`."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 2.0
_LOG_EVERY_SECONDS = 5.0


class _Display:
    def __init__(self) -> None:
        self.visible = False
        self.status = "Working"
        self.lock = threading.Lock()

    def write(self, text: str, *, keep: bool) -> None:
        """On a terminal, a line that is not kept is overwritten by the next."""
        with self.lock:
            if sys.stderr.isatty():
                sys.stderr.write(f"\r\x1b[K{text}\n" if keep else f"\r\x1b[K{text}")
            elif text:
                sys.stderr.write(text + "\n")
            sys.stderr.flush()


_display = _Display()


def update(label: str, done: int = 0, total: int = 0) -> None:
    """Record what is being done now, and how much of it."""
    _display.status = f"{label}: {done / total:.0%}" if total else label


def say(message: str) -> None:
    """Tell the user something at once."""
    if _display.visible:
        _display.write(message, keep=True)


@contextmanager
def shown() -> Iterator[None]:
    """Show the progress of the enclosed work once it has taken two seconds."""
    finished = threading.Event()
    started = time.monotonic()

    def keep_showing() -> None:
        wait = _QUIET_SECONDS
        while not finished.wait(wait):
            _display.write(f"{_display.status} ({time.monotonic() - started:.0f} s)", keep=False)
            wait = 0.2 if sys.stderr.isatty() else _LOG_EVERY_SECONDS

    thread = threading.Thread(target=keep_showing, daemon=True)
    _display.visible = True
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        _display.write("", keep=False)
        _display.visible = False
