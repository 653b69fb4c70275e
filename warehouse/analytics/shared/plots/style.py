"""The style of all plots: a journal's column widths, and colours safe for colour-blind readers."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

# Okabe and Ito's palette.
BLUE, SKY, VERMILION, GREEN = "#0072B2", "#56B4E9", "#D55E00", "#009E73"
ORANGE, PINK, YELLOW, BLACK = "#E69F00", "#CC79A7", "#F0E442", "#000000"
# Three colours of Tol's palette, and two more that differ from all others in each kind of colour blindness.
INDIGO, WINE, PURPLE, BROWN, MINT = "#332288", "#882255", "#AA4499", "#554400", "#AAEEDD"
# PALETTE colours groups. LINES omits yellow and mint, which are too faint for lines and text.
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, YELLOW, INDIGO, WINE, BROWN, MINT, BLACK]
LINES = [BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, INDIGO, BROWN, WINE, BLACK]
# Further colours are not safe for all readers, so position or shape must also distinguish the groups.
MANY = [*PALETTE, *(to_hex(matplotlib.colormaps["tab20b"](7 * i % 20)) for i in range(2, 20))]
# From dark to light: plain lines, guide lines, ungrouped items, background marks, missing cells, grids.
INK, GREY, NEUTRAL, PALE, MISSING, GRID = "#333333", "#666666", "#B0B0B0", "#BBBBBB", "#CCCCCC", "#E6E6E6"
LAND, SEA, BORDER = "#F1EFE9", "#DDE8EF", "#8C8C8C"
# Colour maps. The first four change steadily in lightness, and the last has no green.
RISING, FALLING, SHADES, HEAT, DIVERGING = "viridis", "viridis_r", "Blues", "YlOrRd", "RdBu"
Figures = Iterator[tuple[str, Figure]]  # what an analysis's `figures` yields: each kind and its figure

PAGE_INCHES, COLUMN_INCHES = 7.2, 3.4
SCREEN_DPI = 130
SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=LINES),
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.parse_math": False,  # a $ in a name does not start a formula
}


@contextmanager
def styled() -> Iterator[None]:
    """Apply the style to matplotlib's defaults, whatever the caller or a matplotlibrc has set."""
    with matplotlib.style.context(["default", SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


class StyledFigure(Figure):
    """A figure that keeps the style. matplotlib reads its settings again whenever it draws."""

    def draw(self, renderer: Any) -> None:
        with styled():
            super().draw(renderer)

    def get_tightbbox(self, *arguments: Any, **options: Any) -> Any:
        with styled():
            return super().get_tightbbox(*arguments, **options)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)

    def show(self, warn: bool = True) -> None:
        """Open a window. This registers the figure with pyplot."""
        from matplotlib import pyplot

        pyplot.figure(self)
        pyplot.show()

    def _repr_png_(self) -> bytes:
        """Let a notebook show the figure, even if pyplot was never imported."""
        self.savefig(image := io.BytesIO(), format="png", dpi=SCREEN_DPI)
        return image.getvalue()


def single_plot(width: float, height: float) -> tuple[Figure, Axes]:
    """Return a figure of this size in inches, and its one set of axes."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots()


def page_grid(height: float, rows: int, columns: int, **options: Any) -> tuple[Figure, Any]:
    """Return a figure as wide as the page, and its axes. `options` go to `Figure.subplots`."""
    figure = Figure(figsize=(PAGE_INCHES, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def titled(figure: Figure, title: str) -> Figure:
    figure.suptitle(title, x=0.01, ha="left", size=9, weight="bold")
    return figure


def keeping_style(figure: Figure) -> StyledFigure:
    figure.__class__ = StyledFigure
    return cast(StyledFigure, figure)
