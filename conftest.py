"""Without the extra `images`, its modules and tests are skipped, not imported."""

from pathlib import Path

import pytest

from bateia import images

ROOT = Path(__file__).parent
NEED_IMAGES = (ROOT / "src/bateia/images", ROOT / "src/bateia/demo/shapes.py", ROOT / "tests/images")


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector):
    needs_images = isinstance(collector, pytest.File) and any(map(collector.path.is_relative_to, NEED_IMAGES))
    if needs_images and not images.is_installed():
        reason = (str(collector.path), 0, "Skipped: the extra `images` is not installed")
        return pytest.CollectReport(collector.nodeid, "skipped", reason, [])
    return None
