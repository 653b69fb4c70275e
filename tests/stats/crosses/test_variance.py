import numpy as np
import polars as pl
import pytest

from benchmarks.accuracy.crossing_plans import founders, gametes, progeny
from tests.support import real
from warehouse.stats.crosses.variance import (
    SnpBlock,
    f1_variances,
    line_variances,
    linkage_with_next,
    selection_intensity,
    unplaced_scale,
)

CHROMS = np.repeat([0, 1, 2], 40)
CM = np.sort(np.random.default_rng(0).uniform(0, 80, (3, 40)).round()).ravel()  # with ties
LINKAGE = linkage_with_next(CHROMS, CM)
N_PROGENY = 20_000  # the standard error of a variance is 1%


def blocks(haplotypes, effects, linkage=LINKAGE, *, phased=True):
    """Split (parents, ploidy, SNPs) alleles into blocks that end inside chromosomes."""
    x, ploidy = haplotypes.sum(axis=1).T.astype(float), np.full(len(linkage), haplotypes.shape[1], np.uint8)
    phase = (haplotypes[:, 0] - haplotypes[:, 1]).T * phased
    for rows in np.array_split(np.arange(len(x)), 7):
        means = x[rows].mean(axis=1)
        yield SnpBlock(effects[rows], linkage[rows], ploidy[rows], x[rows], means, phase[rows], x[rows])


def test_variances_equal_the_double_sum_and_those_of_simulated_progeny():
    rng = np.random.default_rng(1)
    parents, effects = founders(rng, 4, LINKAGE), rng.normal(size=(120, 2))
    variances, is_phased = f1_variances(blocks(parents, effects))
    correlations = np.exp(-np.abs(CM[:, None] - CM) / 50) * (CHROMS[:, None] == CHROMS)
    terms = (parents[:, 0] - parents[:, 1]) * effects[:, 1]
    plain = np.einsum("pi,ij,pj->p", terms, correlations, terms) / 4
    assert is_phased.all() and variances[1] == pytest.approx(np.add.outer(plain, plain))
    for pair in ([0, 1], [2, 3]):
        children = progeny(rng, parents, np.tile(pair, (N_PROGENY, 1)), LINKAGE)
        assert variances[:, *pair] == pytest.approx((children.sum(axis=1) @ effects).var(axis=0), rel=0.04)


def test_variances_of_lines_equal_those_of_simulated_doubled_haploids():
    rng = np.random.default_rng(2)
    lines, effects = founders(rng, 3, LINKAGE)[:, 0], rng.normal(size=(120, 1))
    (variances,) = line_variances(blocks(np.stack([lines, lines], axis=1), effects, phased=False))
    assert variances.diagonal() == pytest.approx(0, abs=1e-9)
    for pair in ([0, 1], [1, 2]):
        doubled = 2 * gametes(rng, np.tile(lines[pair], (N_PROGENY, 1, 1)), LINKAGE)
        assert variances[*pair] == pytest.approx((doubled @ effects).var(), rel=0.04)


def test_the_published_variances_are_reproduced():
    markers = pl.read_csv(real("cross-variance-sim/markers.csv"))
    table = pl.read_csv(real("cross-variance-sim/haplotypes.csv.gz"))
    rows = [table[:, 0].index_of(f"{name}_Hap{side}") for name in (49, 153, 74) for side in "AB"]
    parents = table[rows, markers["marker"].to_list()].to_numpy().reshape(3, 2, -1)
    effects, chroms, positions = markers.select("^A_.*$"), *markers[:, 1:3].to_numpy().T

    def of_crosses_of_49(centimorgans):
        return f1_variances(blocks(parents, effects.to_numpy(), linkage_with_next(chroms, centimorgans)))[0][
            :, 0
        ]

    # genomicMateSelectR's vignette takes the positions as Morgans.
    assert of_crosses_of_49(100 * positions).round().tolist() == [[707, 1079, 974], [1519, 1813, 1510]]
    assert of_crosses_of_49(positions).round(1).tolist() == [[442.4, 1450.1, 702.7], [1213.7, 3061.3, 1149.8]]


@pytest.mark.parametrize("ploidy", [2, 4])
def test_without_phase_or_a_map_the_average_cross_is_right_where_ignoring_linkage_is_not(ploidy):
    rng = np.random.default_rng(ploidy)
    parents = founders(rng, 150 * ploidy, LINKAGE).reshape(300, ploidy, -1)
    centred = parents.sum(axis=1) - parents.sum(axis=1).mean(axis=0)
    effects = centred.T @ rng.normal(size=(300, 1))  # like BLUPs, they are spread over SNPs in disequilibrium
    values = []
    for _ in range(40):  # the homologues pair at random
        paired = np.take_along_axis(parents, rng.random((300, ploidy, 1)).argsort(axis=1), axis=1)
        values.append(sum(gametes(rng, paired[:, i : i + 2], LINKAGE) for i in range(0, ploidy, 2)) @ effects)
    simulated = 2 * np.var(values, axis=0, ddof=1).mean()
    variances, is_phased = f1_variances(blocks(parents, effects, phased=False))
    assert not is_phased.any() and variances.mean() == pytest.approx(simulated, rel=0.1)
    assert f1_variances(blocks(parents, effects, 0 * LINKAGE, phased=False))[0].mean() < 0.75 * simulated
    scaled = effects * unplaced_scale(blocks(parents, effects))
    variances, _ = f1_variances(blocks(parents, scaled, 0 * LINKAGE, phased=False))
    assert variances.mean() == pytest.approx((centred @ effects).var() / 2, rel=0.1)


def test_selection_intensities_are_those_of_the_textbook():
    assert [round(selection_intensity(p), 3) for p in (0.01, 0.1, 0.5, 1)] == [2.665, 1.755, 0.798, 0]
