"""The `bateia` command."""

import errno
import gc
import io
import os
import signal
import socket
import sys
import threading
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

import bateia
from bateia.cli.common import Output, deliver
from bateia.core.errors import InputError

_INTERRUPTED = 130

app = App(
    name="bateia",
    help="Turn a data file into findings.",
    default_parameter=Parameter(negative=()),
    result_action="return_none",
)
# An area's options are loaded only when it is asked for.
_AREAS = {
    "network": "Temporal networks: who contacted whom, and when.",
    "sports": "Forecasts, odds and staking judged against the market; exchange and pitch data.",
    "table": "Tables: what they hold, and explaining or predicting a column.",
    "images": "Image classifiers: train one, use it, and find where it fails.",
}
for _area, _purpose in _AREAS.items():
    app.command(f"bateia.cli.{_area}:app", name=_area, help=_purpose)


@app.command
def demo(*, seed: int = 0, output: Output | None = None) -> None:
    """Write a report on generated sample data, into `bateia-demo` unless `--out` is given.

    Parameters
    ----------
    seed
        The seed of the sample data.
    """
    deliver(lambda: bateia.demo.findings(seed), output, default_folder=Path("bateia-demo"))


def main() -> None:
    _exit_at_once_on_interrupt()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # Loading the libraries makes a million lasting objects, and the collector would keep walking over them.
    gc.set_threshold(2_000_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def _exit_at_once_on_interrupt() -> None:
    """End on Ctrl-C from a thread of its own. That is safe, because files appear whole or not at all.

    The main thread may be deep in a library call, and Polars makes it resume a blocked read after a signal.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.signal(signal.SIGINT, lambda *_: os._exit(_INTERRUPTED))
    signal.set_wakeup_fd(sender.detach())

    def wait() -> None:
        while receiver.recv(1)[0] != signal.SIGINT:
            pass
        os._exit(_INTERRUPTED)

    threading.Thread(target=wait, daemon=True).start()


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        print(f"bateia: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            raise
        # Python would complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno != errno.EPIPE:  # A reader such as `head` has merely had enough.
            print(f"bateia: {error.strerror}. The output is incomplete.", file=sys.stderr)
            return 2
    return 0
