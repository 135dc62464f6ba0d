"""What the command costs before it has any work, and the demo."""

from benchmarks.contest import Contest, command, python


def help_of(*words):
    return Contest(lambda: command(*words, "--help"), lambda: python("-c", "import numpy"), "import numpy")


def cases():
    yield "start command --help: all areas", help_of
    yield "start command --help: network report", lambda: help_of("network", "report")
    yield "start command demo: generated files", lambda: Contest(lambda: command("demo"))
