import os
import subprocess
import sys

HELPER = "from bateia.core.kernel import kernel\n@kernel\ndef helper():\n    return {}\n"
MIDDLE = "from bateia.core.kernel import kernel\nfrom low import helper\n@kernel\ndef middle():\n    return helper()\n"
CALLER = """
from bateia.core import progress
from bateia.core.kernel import kernel
from mid import middle
@kernel
def caller():
    return middle()
with progress.shown():
    print(caller())
"""


def run(folder, helper_value, **variables):
    for name, text in (("low", HELPER.format(helper_value)), ("mid", MIDDLE), ("top", CALLER)):
        path = folder / f"{name}.py"
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"} | variables
    done = subprocess.run([sys.executable, folder / "top.py"], capture_output=True, text=True, env=environment)
    return done.stdout.strip(), done.stderr.count("Compiling")


def test_the_cache_is_used_until_a_helper_in_another_file_changes(tmp_path):
    assert [run(tmp_path, value) for value in (1, 1, 2)] == [("1", 1), ("1", 0), ("2", 1)]


def test_kernels_run_where_no_cache_folder_is_writable(tmp_path):
    nowhere = {"NUMBA_CACHE_DIR": str(tmp_path / "top.py/x"), "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    assert run(tmp_path, 3, **nowhere) == ("3", 1)


def test_a_full_disk_neither_stops_a_kernel_nor_brings_back_older_code(tmp_path):
    assert run(tmp_path, 1) == ("1", 1)
    # Numba's index fits within this size, and compiled code does not.
    (tmp_path / "full").mkdir()
    (tmp_path / "full/sitecustomize.py").write_text(
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
    )
    assert run(tmp_path, 22, PYTHONPATH=str(tmp_path / "full")) == ("22", 1)
    assert run(tmp_path, 22) == ("22", 1)
