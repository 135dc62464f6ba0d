import zipfile
from pathlib import Path

from hatchling.build import build_wheel

ROOT = Path(__file__).parent.parent


def test_the_wheel_holds_all_the_source_with_its_templates_and_types(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        shipped = {name for name in wheel.namelist() if name.startswith("bateia/")}
    source = (path for path in ROOT.glob("src/bateia/**/*") if path.is_file() and path.parent.name != "__pycache__")
    assert shipped == {path.relative_to(ROOT / "src").as_posix() for path in source}
    assert shipped >= {"bateia/py.typed", "bateia/network/__init__.pyi", "bateia/report/templates/page.html"}
