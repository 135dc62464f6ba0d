"""The manual is true: its examples run and print what it shows, its links lead somewhere, its reference is current."""

import os
import re
import runpy
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.verbs import needs_images

ROOT = Path(__file__).parent.parent
PAGES = {page: page.read_text("utf-8") for page in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]}
# A `text` block right below an example shows some of its output, with ... for what is cut.
EXAMPLE = re.compile(r"```(sh|python)\n(.*?)```(?:\s+```text\n(.*?)```)?", re.DOTALL)
# Those with run.py set up an environment and run this suite, as CI does.
EXAMPLES = [
    pytest.param(*example, id=f"{page.name}-{example[0]}", marks=[needs_images] * (page.stem == "images"))
    for page, text in PAGES.items()
    for example in EXAMPLE.findall(text)
    if "run.py" not in example[1]
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.parametrize(("language", "code", "shown"), EXAMPLES)
def test_example(bateia, samples, capsys, monkeypatch, language, code, shown):
    shutil.copytree(samples, "bateia-demo")
    if language == "python":
        exec(code, {})
        printed = capsys.readouterr().out
    elif lines := plain_commands(code):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setenv("COLUMNS", "110")
        outcomes = [bateia(*line) for line in lines]
        assert [outcome.err for outcome in outcomes if outcome.status or outcome.out.count("\n") < 3] == []
        printed = "".join(outcome.err + outcome.out for outcome in outcomes)
    else:
        header, row = first_lines_from_a_shell(code)
        assert row.count(",") >= header.count(",") > 0
        printed = header + row
    pieces = [" ".join(piece.split()) for piece in re.split(r"\n|\.\.\.", shown)]
    assert [piece for piece in pieces if piece not in " ".join(printed.split())] == [], printed


def plain_commands(code):
    """The arguments of each line, or None where the lines need a shell."""
    lines = [shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines()]
    if all(line[0] == "bateia" and not {"|", ">"}.intersection(line) for line in lines):
        return [line[1:] for line in lines]
    return None


def first_lines_from_a_shell(code):
    """Some examples start servers or never end, so all that they started is then stopped."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = code.replace("8786", str(server.getsockname()[1]))
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    # Without the last step, a server in the background would keep the pipe open after a failure.
    line = ["bash", "-c", f"(sleep 240; kill 0) &\n{code}\nkill 0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=variables, start_new_session=True) as shell:
        try:
            return shell.stdout.readline(), shell.stdout.readline()
        finally:
            os.killpg(shell.pid, signal.SIGKILL)


@each_page
def test_no_block_escapes_being_run(page):
    assert "```" not in EXAMPLE.sub("", PAGES[page])


@each_page
def test_options_exist(page):
    known = re.findall(r"`(--[\w-]+)`", PAGES[ROOT / "docs/commands.md"])
    named = re.findall(r"`(--[a-z][\w-]*)", PAGES[page])
    of_scripts = {"--alone", "--cost"}
    assert set(named) - {*known, "--help", *of_scripts} == set()


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@needs_images
def test_the_reference_is_current():
    for name, page in runpy.run_path(ROOT / "docs/build_reference.py")["pages"]().items():
        assert PAGES[ROOT / "docs" / name] == page, "Run: python3 run.py reference"
