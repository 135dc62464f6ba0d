import io
import os
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest

from bateia import demo
from bateia.cli.main import run


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, and processes that test side by side must agree on the names of tests."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def data():
    """The folder of real files, which is not part of the project."""
    folder = os.environ.get("BATEIA_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("BATEIA_DATA does not name the folder of real files")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The folder that `bateia demo` writes. Tests share it, so none may change it."""
    return demo.findings().save(tmp_path_factory.mktemp("samples")).parent


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly, and return its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pl.read_csv(io.StringIO(self.out), infer_schema_length=None)


@pytest.fixture
def bateia(capsys, monkeypatch, tmp_path):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def bateia(*arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return bateia
