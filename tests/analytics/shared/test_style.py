import io
import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

from warehouse import analytics
from warehouse.analytics.association.locus import plots as locus
from warehouse.analytics.shared.plots import style

# Machado, Oliveira and Fernandes (2009), on linear sRGB, at full severity.
VISION = {
    "normal": np.eye(3),
    "deuteranopia": [[0.3673, 0.8606, -0.2280], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]],
    "protanopia": [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.0520]],
    "tritanopia": [[1.2555, -0.0767, -0.1788], [-0.0784, 0.9308, 0.1476], [0.0047, 0.6914, 0.3039]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def seen(colours, vision):
    """Return the colours in CIELAB, where a distance of about 2.3 is just noticeable."""
    rgb = np.array([to_rgb(colour) for colour in colours])
    linear = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    xyz = (linear @ np.transpose(VISION[vision])).clip(0, 1) @ TO_XYZ.T / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_the_simulation_agrees_with_colorspacious():
    # colorspacious 1.1.2: deltaE(..., uniform_space="CIELab") of a pair that deuteranopes confuse
    assert pdist(seen([style.PINK, "#999999"], "deuteranopia")) == pytest.approx(7.1, abs=0.1)


@pytest.mark.parametrize("vision", VISION)
def test_colours_stay_apart(vision):
    for colours in (style.PALETTE, [*style.LINES, style.NEUTRAL], [*locus.R2_COLOURS, locus.LEAD_COLOUR]):
        assert pdist(seen(colours, vision)).min() > 10
    steps = np.linspace(0, 1, 12)
    for name in (style.RISING, style.FALLING, style.SHADES, style.HEAT):
        lightness = seen(matplotlib.colormaps[name](steps), vision)[:, 0]
        assert len(set(np.sign(np.diff(lightness)))) == 1
    assert pdist(seen(matplotlib.colormaps[style.DIVERGING]([0.1, 0.5, 0.9]), vision)).min() > 40


def test_no_plot_has_colours_of_its_own():
    own = re.compile(r'"#[0-9A-Fa-f]{6}"|cmap"?[=:] ?"|colormaps\["|"(red|green|orange|tab:\w+|jet|RdYlGn)"')
    files = [path for path in analytics.FOLDER.rglob("*.py") if path != Path(style.__file__)]
    assert [path for path in files if own.search(path.read_text("utf-8"))] == []


def test_a_figure_looks_the_same_under_the_callers_settings():
    def figure():
        with style.styled():
            made = Figure(figsize=(2, 1.5), layout="constrained")
            made.subplots().plot([0, 1234], [0, 7])
        return style.keeping_style(made)

    def saved(figure, form):
        figure.savefig(file := io.BytesIO(), format=form)
        return file.getvalue()

    with style.styled():
        expected = saved(figure(), "png")
    with matplotlib.rc_context({"font.size": 30, "axes.grid": True, "savefig.dpi": 50, "xtick.color": "r"}):
        assert saved(figure(), "png") == expected
        assert b"/Type3" not in saved(figure(), "pdf")
        assert figure()._repr_png_().startswith(b"\x89PNG")
        assert matplotlib.rcParams["font.size"] == 30
