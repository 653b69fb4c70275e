import io
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.commands.programme import plots as plot_rows
from tests.commands.programme import write_plots
from tests.support import write
from warehouse import Listener
from warehouse.analytics.shared.plots import style
from warehouse.execution.processes import process_pool
from warehouse.report import plots, raster
from warehouse.report.drawing import Painter
from warehouse.report.previews import kept_previews
from warehouse.report.texts import StoredTables
from warehouse.store.inputs import frame
from warehouse.store.project import read_project
from warehouse.store.session import reading


def awkward_figure():
    with style.styled():
        figure, (left, right) = style.page_grid(2.5, 1, 2, sharey=True)
        left.barh(["a very long name", "é −₁₀", " "], [1e7, 3e7, 2e7], label="bars")
        left.legend()
        figure.colorbar(right.imshow(np.arange(9).reshape(3, 3), aspect="auto"), label="upright")
        right.set_xticks(range(3), ["slanted"] * 3, rotation=45)
        right.set_title("two\nlines")
        right.text(1, 1, "upside down", rotation=200, color="white")
    return style.keeping_style(style.titled(figure, "Title"))


def test_the_quick_png_is_that_of_savefig():
    awkward_figure().savefig(slow := io.BytesIO(), format="png", dpi=200)
    ours, theirs = Image.open(io.BytesIO(plots.encode(awkward_figure(), "png", 200))), Image.open(slow)
    assert (ours.size, ours.info["dpi"]) == (theirs.size, theirs.info["dpi"])
    assert np.array_equal(ours, theirs.convert("RGB"))


def test_a_small_png_keeps_the_colours():
    pixels = raster.pixels_of(awkward_figure(), 100)
    small = np.asarray(Image.open(io.BytesIO(raster.small_png_of(pixels, 2))).convert("RGB"), int)
    exact = np.asarray(Image.fromarray(pixels).convert("RGB").reduce(2))
    assert np.abs(small - exact).max() < 10 and (small[0, -1] == 255).all()


@pytest.fixture(scope="module")
def drawn(new_warehouse):
    wh = new_warehouse()
    wh.load(write_plots(wh.path / "t1.csv", plot_rows("t1", 1)))
    wh.run("blup")
    return wh


def kept(wh):
    with reading(read_project(wh.path), Listener()) as connection:
        record = frame(connection, "from stored.runs order by run_id desc").row(0, named=True)
        return kept_previews(wh.path, record, StoredTables(connection).of([record["run_id"]]))


def test_the_report_draws_nothing_that_a_run_drew(drawn, monkeypatch):
    monkeypatch.delattr(plots, "figures_of")
    drawn.report()
    assert [preview.kind for preview in kept(drawn)] == ["ranking", "variances"]
    # The page draws the ranking from data.
    assert (drawn.path / "report.html").read_text("utf-8").count("data:image/png") == 1


def test_previews_of_anything_else_are_not_used(drawn, copy_of):
    wh = copy_of(drawn)
    (path,) = wh.path.glob("plots/.previews/*")
    whole = path.read_bytes()
    path.write_bytes(whole[:2000] + bytes(10) + whole[2010:])
    assert kept(wh) is None
    path.write_bytes(whole)
    assert kept(wh)
    wh.load(write(wh.path / "traits.csv", "trait,unit,better\nhcn,ppm,lower\n"))  # this turns the ranking
    assert kept(wh) is None

    rerun = copy_of(drawn, "rerun")
    rerun.run("blup", force=True, plots=False)
    assert not list(rerun.path.glob("plots/*/*"))
    shutil.copytree(drawn.path / "plots", rerun.path / "plots", dirs_exist_ok=True)
    assert kept(rerun) is None


def test_a_run_that_was_superseded_while_it_was_drawn_leaves_no_plot(drawn, copy_of):
    wh = copy_of(drawn)
    project = read_project(wh.path)
    with process_pool(project.limits) as pool:
        painter = Painter(project, pool, Listener())
        (batch,) = painter.start([1], "png")
        assert len(pool.result(batch)[1]) == 3
        wh.run("blup", force=True, plots=False)
        assert painter.finish([batch]) == []
    assert not list(wh.path.glob("plots/*/*"))
