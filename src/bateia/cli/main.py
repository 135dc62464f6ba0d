"""The `bateia` command."""

import io
import os
import signal
import sys
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

import bateia
from bateia.cli import network, sports
from bateia.cli.common import Output, deliver
from bateia.core.errors import InputError

app = App(
    name="bateia",
    help="Turn a data file into findings.",
    default_parameter=Parameter(negative=()),
    result_action="return_none",
)
app.command(network.app)
app.command(sports.app)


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
    # Python's own handler would wait for the library call in progress to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (InputError, CycloptsError) as error:
        print(f"bateia: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
