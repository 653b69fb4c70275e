import io
import re
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from PIL import Image
from scipy.ndimage import center_of_mass

from tests.commands.programme import plots as plot_rows
from tests.commands.programme import write_plots
from tests.support import write
from warehouse import Listener
from warehouse.analytics.shared.plots import rows, style
from warehouse.execution.processes import process_pool
from warehouse.report import plots, png, raster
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


def decoded(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"), int)


def test_the_quick_png_is_that_of_savefig_but_for_fractions_of_a_pixel():
    awkward_figure().savefig(slow := io.BytesIO(), format="png", dpi=200)
    ours, theirs = Image.open(io.BytesIO(plots.encode(awkward_figure(), "png", 200))), Image.open(slow)
    assert (ours.size, ours.info["dpi"], ours.mode) == (theirs.size, theirs.info["dpi"], "RGB")
    blurred = [np.asarray(image.convert("RGB").reduce(10), int) for image in (ours, theirs)]
    assert np.abs(np.subtract(*blurred)).max() < 1.5 * 255 / 10  # one pixel across, and half a pixel up


@pytest.mark.parametrize("angle", [0, 90])
@pytest.mark.parametrize("text", ["Typgj é −₁₀", "  _", "中"])
def test_text_has_the_place_and_the_ink_that_matplotlib_gives_it(text, angle):
    figure = style.keeping_style(Figure(figsize=(1, 1)))
    figure.text(0.25, 0.25, text, rotation=angle, rotation_mode="anchor", size=7, color="red", alpha=0.5)
    figure.savefig(slow := io.BytesIO(), format="png")
    ours, theirs = 255 - raster.pixels_of(figure)[..., :3].astype(int), 255 - decoded(slow.getvalue())
    np.testing.assert_allclose(ours.sum(axis=(0, 1)), theirs.sum(axis=(0, 1)), rtol=0.02)
    np.testing.assert_allclose(center_of_mass(ours), center_of_mass(theirs), atol=1)


def test_a_png_has_a_palette_only_if_that_keeps_its_colours():
    pixels = raster.pixels_of(awkward_figure(), 100)
    assert Image.open(io.BytesIO(content := png.png_of(pixels, 100))).mode == "P"
    assert np.abs(decoded(content) - pixels[..., :3]).max() <= png.MAX_COLOUR_ERROR
    assert (decoded(content)[0, -1] == 255).all()
    small, exact = decoded(png.small_png_of(pixels, 2)), Image.fromarray(pixels).convert("RGB").reduce(2)
    assert np.abs(small - exact).max() < 10 and (small[0, -1] == 255).all()
    for side in (40, 100):  # too far from any palette, and too many colours to try one
        noise = np.random.default_rng(1).integers(0, 256, (side, side, 4), np.uint8)
        assert np.array_equal(decoded(png.png_of(noise, 100)), noise[..., :3])


@pytest.mark.parametrize("name", ["i", "TMS-IBA 980581 é", "W" * 44])
def test_the_names_of_rows_fit_beside_their_panels(name):
    with style.styled():
        figure, panels = rows.row_chart((7.2, 2), "Two\nlines", [["a", name], [name, "b"]])
    raster.pixels_of(figure, 150)
    first, second = (Bbox.union([text.get_window_extent() for text in axes.texts]) for axes in panels)
    edges = [0, *first.intervalx, *panels[0].bbox.intervalx, *second.intervalx, *panels[1].bbox.intervalx]
    assert edges == sorted(edges) and edges[-1] < figure.bbox.x1
    assert figure.texts[0].get_window_extent().y0 > panels[0].bbox.y1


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


def test_names_that_differ_only_in_case_have_files_of_their_own(drawn, copy_of):
    wh = copy_of(drawn)
    for name in ("north", "North"):
        wh.run("blup", name=name)
    wh.drop("blup", name="north")
    later = plots.files_of(wh.path, "blup", "hcn", "North")
    assert len(later) == 2 and not plots.files_of(wh.path, "blup", "hcn", "north") and kept(wh)
    assert all(re.fullmatch(r"hcn--North\.[a-z]+_[0-9a-f]{6}\.png", path.name) for path in later)
    assert plots.distinct_in_case(wh.path / "plots/blup/hcn--North.ranking.png") in later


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
