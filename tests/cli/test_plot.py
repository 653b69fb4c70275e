import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.analytics.panels import write_panel
from tests.commands.programme import DOSAGES, plots, write_plots
from tests.support import Notes, folder_state
from warehouse import DataError, UsageError, Warehouse
from warehouse.commands.plot import Wanted, plot


def released_warehouse(folder):
    with zipfile.ZipFile(Path(__file__).parents[1] / "store/format-1.zip") as archive:
        archive.extractall(folder)
    return Warehouse(folder, listener=Notes())


@pytest.fixture(scope="module")
def wh(new_warehouse):
    wh = new_warehouse()
    rows = plots("T1", 1, "height") + plots("T2", 2, "height") + plots("T1", 3, "yield")
    wh.load(write_plots(wh.path / "plots.csv", rows), write_panel(wh.path / "panel.vcf", DOSAGES))
    wh.run("blup", plots=False)
    wh.run("gwas", trait="height", plots=False)
    wh.run("prune", plots=False)
    wh.exclude(trial="T1", trait="height", reason="Makes its results stale.")
    return wh


def test_plot_redraws_a_stale_result_and_stores_nothing(call, wh):
    before = folder_state(wh.path / "store")
    done = call("plot", "blup", "HEIGHT", "--format", "svg", "--json")
    assert [(own["kind"], own["state"], own["path"]) for own in json.loads(done.out)] == [
        (kind, "stale", str(wh.path / f"plots/blup/height.{kind}.svg")) for kind in ("ranking", "variances")
    ]
    assert done.err.count("blup height is stale") == 1
    assert b"<svg" in (wh.path / "plots/blup/height.ranking.svg").read_bytes()
    assert folder_state(wh.path / "store") == before


def test_results_of_an_earlier_method_are_skipped_unless_named(tmp_path):
    wh, notes = released_warehouse(tmp_path), Notes()
    wh.run("markers", dataset="panel", plots=False)
    with pytest.raises(DataError, match="blup height"):
        wh.plot("blup", trait="height")
    drawn = plot(wh.path, Wanted(kind="density"), "svg", None, None, notes)
    assert [drawing.result for drawing in drawn] == ["markers"] and notes.of("outdated_results")


def test_output_is_a_file_or_a_folder(call, tmp_path):
    assert call("plot", "gwas", "--kind", "QQ", "-o", tmp_path / "a.PNG", "--dpi", 50).status == 0
    assert Image.open(tmp_path / "a.PNG").size == (170, 170)
    assert call("plot", "gwas", "--kind", "qq", "-o", tmp_path / "new", "--format", "pdf").status == 0
    assert (tmp_path / "new/gwas/height.qq.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gwas --kind manhatan", "Did you mean 'manhattan'"),
        ("gwas -o a.png", "several plots: manhattan, qq"),
        ("gwas -o a.jpg", "format of a.jpg is unclear"),
        ("gwas -o store", "part of a warehouse"),
        ("gwsa", "Did you mean 'gwas'"),
        ("gwas hieght", "Did you mean 'gwas height'"),
        ("--trait hieght", "Did you mean 'height'"),
        ("prune", "no plots of prune"),
    ],
)
def test_what_cannot_be_drawn_is_explained(call, words, message):
    done = call("plot", *words.split())
    assert done.status and message in done.err


def test_the_api_returns_figures_of_the_stored_numbers(wh):
    figures = wh.plots("blup", trait="height")
    blups = wh.sql("from blups where trait = 'height' order by blup desc, accession")
    (axes,) = figures["ranking"].axes
    assert [label.get_text() for label in axes.texts] == blups["accession"].to_list()
    ends = np.array(axes.collections[0].get_segments())[..., 0]
    np.testing.assert_allclose(ends.mean(axis=1), blups["adjusted_mean"])
    np.testing.assert_allclose(np.ptp(ends, axis=1), 2 * 1.959964 * blups["se"])
    bars = wh.plot("blup height", kind="variances").axes[0].patches
    variances = wh.sql("from variance_components where trait = 'height'")["variance"]
    assert sorted(bar.get_width() for bar in bars) == sorted(variances)
    with pytest.raises(UsageError, match="could be blup"):
        wh.plot("blup")
    with pytest.raises(DataError, match="no result"):
        wh.plot("epistasis")
