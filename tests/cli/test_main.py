import subprocess
import sys
from pathlib import Path

import pytest

from bateia.cli.common import report_folder


@pytest.mark.parametrize(
    ("file", "folder"),
    [
        ("data/calls.csv.gz", "calls-report"),
        ("-", "stdin-report"),
        ("https://example.org/calls.csv?key=a/secret", "calls-report"),
        ("https://me:secret@example.org", "example-report"),
    ],
)
def test_a_report_is_named_after_its_file_and_holds_no_secret(file, folder):
    assert report_folder(file) == Path(folder)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="This system has no device that is always full")
def test_a_full_disk_under_standard_output_is_an_error():
    with Path("/dev/full").open("w") as full:
        line = [sys.executable, "-m", "bateia", "sports", "odds", "2", "2"]
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr.endswith("bateia: No space left on device. The output is incomplete.\n")
