import numpy as np
import pytest

from tests.support import r_script
from warehouse.genetics.genotypes import MISSING, Calls
from warehouse.stats.ld import decay, recombination, windows
from warehouse.stats.ld import r2 as ld
from warehouse.stats.scan.local_model import Pool, basis_of, model_of


def plain_r2(x, y):
    both = ~np.isnan(x + y)
    return np.corrcoef(x[both], y[both])[0, 1] ** 2 if np.ptp(x[both]) and np.ptp(y[both]) else np.nan


@pytest.mark.parametrize("missing", [(0, 0), (0.2, 0), (0, 0.2), (0.2, 0.2)])
def test_r2_uses_the_calls_present_on_either_side(missing):
    random = np.random.default_rng(1)
    a, b = (random.binomial(4, 0.3, (m, 30)).astype(np.float32) for m in (5, 7))
    a[0] = 3
    for x, share in zip((a, b), missing, strict=True):
        x[random.random(x.shape) < share] = np.nan
    r2, n = ld.r_squared(ld.block_of(a.copy()), ld.block_of(b.copy()))
    np.testing.assert_allclose(r2, [[plain_r2(x, y) for y in b] for x in a], atol=1e-12)
    assert (n == (~np.isnan(a[:, None] + b)).sum(axis=2)).all()


@pytest.mark.parametrize("share", [0, 0.002, 0.3])
def test_counting_bits_gives_the_same_r2(share):
    random = np.random.default_rng(1)
    dosage = random.binomial(2, random.uniform(0, 1, (40, 1)) ** 3, (40, 131)).astype(np.uint8)
    dosage[random.random(dosage.shape) < share] = MISSING
    dosage[:, 5] = MISSING
    piece, positions = windows.Piece(slice(0, 15), slice(10, 40)), np.arange(40) * 50
    sides = [Calls(dosage[own], np.full(40, 2)[own]) for own in piece]
    (tally, pairs), (plain_tally, plain_pairs) = (
        windows.tally(
            piece, *sides, positions, np.full(40, 40), windows.Rules(500, 1.0, 1e-3, 0.9, 435, 1, by_bits)
        )
        for by_bits in (True, False)
    )
    assert 0 < len(pairs.r2) < tally.n_eligible < tally.sums[0].sum() < 435  # some SNPs are constant
    assert tally[1:] == plain_tally[1:]
    np.testing.assert_allclose(tally.sums, plain_tally.sums, atol=1e-13)
    np.testing.assert_allclose(pairs, plain_pairs, atol=1e-14)


@pytest.mark.parametrize(("size", "window", "ploidy"), [(7, 40, 2), (7, 900, 4), (150, 300, 1), (500, 1, 2)])
def test_pieces_give_each_pair_of_the_window_once(size, window, ploidy):
    random = np.random.default_rng(size)
    x = random.binomial(ploidy, 0.5, (260, 40)).astype(np.uint8)
    sequences, positions = np.repeat([0, 1], 130), np.sort(random.integers(1, 1000, (2, 130))).ravel()
    ends = windows.window_ends(sequences, positions, window)
    rules = windows.Rules(3000, 3.84, 0, 1, 260**2, 1, by_bits=True)
    tallies, parts = zip(
        *(
            windows.tally(
                piece, *(Calls(x[own], np.full(260, ploidy)[own]) for own in piece), positions, ends, rules
            )
            for piece in windows.pieces(0, 260, ends, size)
        ),
        strict=True,
    )
    pairs = windows.joined(parts)
    i, j = np.nonzero(
        np.triu((sequences == sequences[:, None]) & (positions - positions[:, None] <= window), 1)
    )
    order, expected = np.lexsort((pairs.second, pairs.first)), np.corrcoef(x)[i, j] ** 2
    assert (pairs.first[order] == i).all() and (pairs.second[order] == j).all()
    np.testing.assert_allclose(pairs.r2[order], expected, atol=1e-12)
    assert sum(own.n_significant for own in tallies) == np.sum(40 * expected >= 3.84)
    np.testing.assert_allclose(sum(own.sums[2].sum() for own in tallies), expected.sum())


def test_a_piece_holds_few_pairs_and_still_those_with_the_lowest_lots():
    calls = Calls(np.random.default_rng(1).binomial(2, 0.5, (200, 30)).astype(np.uint8), np.full(200, 2))
    piece, ends = windows.Piece(slice(0, 200), slice(0, 200)), np.full(200, 200)
    few, every = (
        windows.tally(piece, calls, calls, np.arange(200), ends, windows.Rules(99, 1, 0.01, 1, most, 1))[1]
        for most in (50, 200**2)
    )
    assert len(few.r2) <= 100 < len(every.r2)
    np.testing.assert_array_equal(windows.joined([few], 50), windows.joined([every], 50))


def test_the_curves_are_those_of_nls_and_loess(tmp_path):
    random = np.random.default_rng(2)
    distance = random.integers(1, 2_000_000, 6000).astype(float)
    r2 = np.minimum(decay.hill_weir(2e-5 * distance, 80) * random.chisquare(1, 6000), 1)
    np.savetxt(tmp_path / "pairs", np.c_[distance, r2])
    code = """d <- setNames(read.table(commandArgs(TRUE)[1]), c('x', 'y')); n <- 80;
    hw <- function(C) (10+C)/((2+C)*(11+C)) * (1 + (3+C)*(12+12*C+C^2)/(n*(2+C)*(11+C)));
    rho <- coef(nls(y ~ hw(r * x / 1e6), d, list(r = 10)))[[1]] / 1e6;
    l <- loess(y ~ x, d, span = 0.1, surface = 'direct', statistics = 'none');
    cat(rho, uniroot(function(x) hw(rho * x) - 0.2, c(1, 2e6))$root,
        predict(l, data.frame(x = c(5e3, 1e5, 5e5, 1.9e6))))"""
    rho, crossing, *smooth = map(
        float, r_script("stats", code.replace("\n", " "), tmp_path / "pairs").split()
    )
    pairs = decay.binned(decay.bin_sums(distance, r2, 6000))
    assert decay.fit_hill_weir(pairs, 80) == pytest.approx(rho, rel=1e-4)
    assert decay.hill_weir_crossing(rho, 80, 0.2) == pytest.approx(crossing, rel=1e-5)
    # A pair counts at its bin's mean distance, which is up to 0.25% off.
    assert [decay.loess(pairs, 0.1)(x) for x in (5e3, 1e5, 5e5, 1.9e6)] == pytest.approx(smooth, abs=3e-4)


@pytest.mark.parametrize("span", [0.03, 0.3, 1])
def test_loess_finds_the_nearest_pairs_among_uneven_bins(span):
    random = np.random.default_rng(5)
    pairs = decay.Binned(random.integers(1, 9, 400) * 1.0, np.cumsum(random.random(400)), random.random(400))
    x, y = (np.repeat(values, pairs.n.astype(int)) for values in (pairs.distance, pairs.r2))
    for at in (x[0], 17.3, x[500], 190, x[-1]):
        u = (x - at) / np.sort(abs(x - at))[int(span * len(x)) - 1]
        expected = np.polyfit(u, y, 2, w=(1 - abs(u) ** 3).clip(min=0) ** 1.5)[-1]
        assert decay.loess(pairs, span)(at) == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_rates_follow_a_planted_map_past_misplaced_markers(sign):
    pos = np.arange(1.0, 201) * 1e5
    cm = sign * np.interp(pos, [0, 1e7, 2e7], [0, 30, 35])
    cm[[0, 50, 150]] = sign * np.array([33, 0, 2])
    rates = recombination.rates(pos, recombination.monotone_curve(pos, cm), 2e6)
    assert np.isnan(rates[0]) and rates[1:88] == pytest.approx(3)
    assert rates[112:] == pytest.approx(0.5)


def test_effects_are_those_of_dense_reml_with_weights():
    from scipy.optimize import minimize_scalar

    random = np.random.default_rng(3)
    z, x, weights = random.normal(size=(30, 60)), random.normal(size=(3, 60)), random.uniform(0.3, 3, 60)
    kinship, design = z.T @ z / 30, np.c_[np.ones(60), x.T]
    y = 5 + x.sum(axis=0) + random.normal(size=30) @ z / 4 + random.normal(size=60) / np.sqrt(weights)

    def dense(log_ratio):
        inverse = np.linalg.inv(np.exp(log_ratio) * kinship + np.diag(1 / weights))
        information = design.T @ inverse @ design
        effects = np.linalg.solve(information, design.T @ inverse @ y)
        rest = (y - design @ effects) @ inverse @ (y - design @ effects)
        deviance = np.linalg.slogdet(information)[1] - np.linalg.slogdet(inverse)[1] + 56 * np.log(rest)
        return deviance, effects[2:], np.sqrt(np.diag(np.linalg.inv(information)) * rest / 56)[2:]

    _, effects, ses = dense(minimize_scalar(lambda t: dense(t)[0], bounds=(-8, 8)).x)
    model = Pool.of(model_of(y, x[:1], basis_of(kinship, weights)))
    np.testing.assert_allclose(np.array(model.fit(model.rotate(x[1:])))[:, :2].T, [effects, ses], rtol=1e-4)
    assert model.fit(model.rotate(x[:2])) is None
