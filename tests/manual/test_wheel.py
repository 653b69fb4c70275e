"""The cheap part of .ci/try-installs: the wheel, on the dependencies that are installed already."""

import os
import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder

from tests.support import ROOT

EXAMPLE = """
import sys
from importlib.metadata import Distribution
from pathlib import Path

import warehouse
from warehouse.report.html import figures

figures.MAX_FIGURES = 0  # drawing is slow, and has its own tests
site = Path(sys.argv[1])
assert Path(warehouse.__file__).is_relative_to(site)
main = Distribution.at(next(site.glob("*.dist-info"))).entry_points["warehouse"].load()
for command in ("init demo --example", "-C demo run gwas --trait hcn --no-plots", "-C demo report"):
    sys.argv[1:] = command.split()
    try:
        main()
    except SystemExit as end:
        assert not end.code, command
"""


def test_the_wheel_is_whole_and_runs_the_example_outside_the_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
        archive.extractall(site)
    files = [p for p in (ROOT / "warehouse").rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    assert packed == {path.relative_to(ROOT).as_posix() for path in files}
    assert {".sql", ".toml", ".html", ".gz", ".csv"} <= {path.suffix for path in files}

    done = subprocess.run(
        [sys.executable, "-c", EXAMPLE, site],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "S16_1613987" in (tmp_path / "demo/report.html").read_text("utf-8")
