"""Set Bateia up in a private environment, then run it.

python3 run.py demo            any arguments go to the `bateia` command
python3 run.py test [ARGS]     the test suite
python3 run.py lint            ruff, mypy and import-linter
python3 run.py bench [CASES]   the benchmarks
python3 run.py reference       the reference pages, from the docstrings

The environment is `.venv` beside this file, or the folder named by BATEIA_VENV.
"""

import hashlib
import importlib.util
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = Path(os.environ.get("BATEIA_VENV", ROOT / ".venv")).absolute()
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")

# Each task needs the extra of its own name, unless EXTRAS names another. Its arguments go to its last command.
EXTRAS = {"reference": "all"}
TASKS = {
    "test": [[PYTHON, "-m", "pytest"]],
    "lint": [
        [PYTHON, "-m", "ruff", "check", "."],
        [PYTHON, "-m", "ruff", "format", "--check", "."],
        [PYTHON, "-m", "mypy"],
        [PROGRAMS / "lint-imports"],
    ],
    "bench": [[PYTHON, "-m", "benchmarks"]],
    "reference": [[PYTHON, "docs/build_reference.py"]],
}


def call(command, **options):
    if status := subprocess.run(command, **options).returncode:
        sys.exit(status)


def install(extra):
    """Install the checkout, unless this pyproject.toml is installed already."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / f"installed-{extra or 'plain'}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing Bateia into {ENVIRONMENT}. This happens once.", file=sys.stderr)
    # Debian and Ubuntu leave ensurepip out; there the system's pip fills the environment.
    own_pip = importlib.util.find_spec("ensurepip") is not None
    if not own_pip and importlib.util.find_spec("pip") is None:
        sys.exit("This Python has neither ensurepip nor pip. On Debian or Ubuntu: apt install python3-venv")
    venv.create(ENVIRONMENT, with_pip=own_pip, symlinks=os.name != "nt")
    pip = [PYTHON, "-m", "pip"] if own_pip else [sys.executable, "-m", "pip", "--python", PYTHON]
    call([*pip, "install", "--quiet", "-e", f".[{extra}]" if extra else "."], cwd=ROOT, stdout=sys.stderr)
    stamp.write_text(wanted)


def main(arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Bateia needs Python 3.11 or later.")
    if arguments and arguments[0] in TASKS:
        install(EXTRAS.get(arguments[0], arguments[0]))
        *first, last = TASKS[arguments[0]]
        for command in [*first, last + arguments[1:]]:
            call(command, cwd=ROOT)
    else:
        install(None)
        call([PYTHON, "-m", "bateia", *arguments])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
