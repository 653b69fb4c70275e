"""Windows along the genome. As in VCFtools, the first window of a chromosome starts at base 1."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.errors import UsageError, count
from warehouse.genetics.arrays import Floats, Integers
from warehouse.genetics.chromosomes import BIN, natural_key
from warehouse.notes import Note, info
from warehouse.schema.analysis import Between
from warehouse.stats.population.alleles import ratio

SNPS_PER_WINDOW = 20  # the default window size holds at least this many on average
ROUND_KB = [digit * 10**power for power in range(6) for digit in (1, 2, 5)]
MAX_OVERLAP = 100


@dataclass(frozen=True, kw_only=True)
class WindowOptions:
    window_kb: Annotated[
        int | None, "Size of a window. Default: a round size with 20 SNPs on average.", Between(1, 10**7)
    ] = None
    step_kb: Annotated[int | None, "Distance between window starts. Default: window size.", Between(1)] = None


@dataclass(frozen=True)
class Windows:
    """The windows that contain at least one SNP."""

    places: pl.DataFrame  # chrom, start_pos, end_pos
    size: int
    order: Integers  # the rows of the SNPs that have a position, in genome order
    first: Integers  # window i contains order[first[i] : after[i]]
    after: Integers

    def sums(self, values: Floats) -> Floats:
        """Sum one value per SNP over each window, ignoring NaN."""
        running = np.concatenate([[0], np.nan_to_num(values[self.order]).cumsum()])
        return np.asarray(running[self.after] - running[self.first])

    def weighted_fst(self, among: Floats, total: Floats) -> Floats:
        return ratio(self.sums(among), self.sums(total))


def check_windows(options: WindowOptions) -> None:
    size, step = options.window_kb, options.step_kb
    if step and not (size and step <= size <= MAX_OVERLAP * step):
        fix = "For example: --window-kb 100 --step-kb 10"
        raise UsageError(f"--step-kb needs a --window-kb of 1 to {MAX_OVERLAP} times its size.", fix=fix)


def lay_windows(options: WindowOptions, snps: pl.DataFrame, notes: list[Note]) -> Windows | None:
    """Divide the genome into windows. Return None if no SNP has a position."""
    chroms = [name for name in snps["chrom"].unique() if not BIN.fullmatch(name)]
    chroms.sort(key=lambda name: (natural_key(name), name))
    placed = snps.with_row_index().filter(pl.col("chrom").is_in(chroms), pl.col("pos") > 0)
    if unplaced := len(snps) - len(placed):
        notes.append(info("unplaced_snps", f"The windows omit {count(unplaced, 'SNP')} with no position."))
    if placed.is_empty():
        return None
    placed = placed.with_columns(number=pl.col("chrom").cast(pl.Enum(chroms)).to_physical())
    placed = placed.sort("number", "pos")
    number, pos = (placed[name].to_numpy().astype(np.int64) for name in ("number", "pos"))
    span = placed.group_by("number").agg(pl.max("pos") - pl.min("pos"))["pos"].to_numpy().sum()
    wanted = SNPS_PER_WINDOW * span / len(placed) / 1000
    kb = options.window_kb or next((kb for kb in ROUND_KB if kb >= wanted), ROUND_KB[-1])
    size, step = 1000 * kb, 1000 * (options.step_kb or kb)
    # Put all chromosomes on one axis, far enough apart that no window spans two of them.
    stride = (pos.max() + size) // step * step + step
    along = number * stride + pos - 1
    latest = np.unique(along // step * step)
    starts = latest[:, None] - np.arange(0, size, step)
    starts = np.unique(starts[starts // stride == latest[:, None] // stride])
    first, after = np.searchsorted(along, starts), np.searchsorted(along, starts + size)
    starts, first, after = (values[after > first] for values in (starts, first, after))
    places = pl.DataFrame({"chrom": pl.Series(chroms)[starts // stride], "start_pos": starts % stride + 1})
    text = f"Used {count(len(places), 'window')} of {kb:,} kb, in steps of {step // 1000:,} kb."
    notes.append(info("windows", text))
    order = placed["index"].to_numpy().astype(np.int64)
    return Windows(places.with_columns(end_pos=pl.col("start_pos") + size - 1), size, order, first, after)
