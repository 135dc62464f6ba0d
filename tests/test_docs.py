"""The manual's examples run as written, its links lead somewhere, and its reference is current."""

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
# Those with run.py set up an environment and run this suite, as CI does.
EXAMPLES = [
    pytest.param(language, code, id=f"{page.name}-{language}", marks=[needs_images] * (page.stem == "images"))
    for page, text in PAGES.items()
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    if "run.py" not in code
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_example(bateia, samples, language, code):
    shutil.copytree(samples, "bateia-demo")
    if language == "python":
        exec(code, {})
        return
    lines = [shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines()]
    if all(line[0] == "bateia" and not {"|", ">"}.intersection(line) for line in lines):
        assert all(bateia(*line[1:]).table.height for line in lines)
    else:
        header, row = first_lines_from_a_shell(code)
        assert row.count(",") >= header.count(",") > 0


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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
