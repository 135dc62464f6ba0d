"""The examples that use the demo's files run as written."""

import re
import shlex
from pathlib import Path

import pytest

from bateia import demo

ROOT = Path(__file__).parent.parent
EXAMPLES = [
    pytest.param(language, code, id=f"{page.name}-{language}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    if "bateia-demo/" in code and "run.py" not in code
]


@pytest.fixture(scope="module")
def sample():
    return demo.findings()


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_example(bateia, sample, language, code):
    sample.save("bateia-demo")
    if language == "python":
        exec(code, {})
        return
    for line in code.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "bateia"
        assert bateia(*arguments).table.height
