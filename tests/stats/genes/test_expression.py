import io

import numpy as np

from tests.support import r_script, real
from warehouse.stats.genes.expression import group_differences, size_factors

R_CODE = """
counts <- as.matrix(read.delim(commandArgs(TRUE)[1], row.names = 1))
means <- rowMeans(log(counts))
factors <- apply(counts, 2, function(x) exp(median((log(x) - means)[is.finite(means)])))
y <- log2(sweep(counts, 2, factors, "/") + 1)[1:12, ]
y[1:6, 1] <- NA
group <- factor(rep(1:9, each = 2))
pairs <- function(x, method) {
    p <- pairwise.t.test(x[!is.na(x)], group[!is.na(x)], method, pool.sd = TRUE)$p.value
    p[lower.tri(p, diag = TRUE)]
}
contrast <- function(x) summary(lm(x ~ group))$coefficients[-1, 4]
out <- t(apply(y, 1, function(x) {
    c(factors, unlist(anova(lm(x ~ group))[1, 4:5]), contrast(x), pairs(x, "holm"))
}))
write.table(out, row.names = FALSE, col.names = FALSE, na = "nan")
"""


def test_real_counts_are_scaled_and_tested_as_in_r():
    path = real("arabidopsis-slice/counts.tsv")
    expected = np.loadtxt(io.StringIO(r_script("stats", R_CODE, path)))
    counts = np.loadtxt(path, skiprows=1, usecols=range(1, 19))
    factors, is_by_ratios = size_factors(counts)
    logs = np.log2(counts / factors + 1)[:12]
    logs[:6, 0] = np.nan
    found = group_differences(logs, np.repeat(np.arange(9), 2))
    assert is_by_ratios
    np.testing.assert_allclose(factors, expected[0, :18], rtol=1e-12)
    np.testing.assert_allclose(np.c_[found.f, found.p, found.pair_p[:, :8]], expected[:, 18:28], rtol=1e-8)
    # pairwise.t.test gives no p-values once a group has one sample.
    assert np.isfinite(expected[6:, 28:]).all(axis=1).sum() == 5  # the sixth gene has no reads
    np.testing.assert_allclose(found.pair_holm[6:], expected[6:, 28:], rtol=1e-8)


def test_few_genes_are_scaled_by_totals():
    factors, is_by_ratios = size_factors(np.array([[1.0, 10], [0, 6], [3, 0]]))
    assert not is_by_ratios
    np.testing.assert_allclose(factors, [0.5, 2])


def test_null_counts_give_the_nominal_rate_and_constant_genes_no_test():
    rng = np.random.default_rng(3)
    logs = np.log2(rng.negative_binomial(10, 0.05, (4000, 12)) + 1.0)
    logs[0], logs[1] = 0, np.repeat([0.1, 0.7, 1.3, 2.9], 3)
    found = group_differences(logs, np.repeat(np.arange(4), 3))
    assert np.isnan(found.p[:2]).all()
    assert np.isnan(found.pair_holm[:2]).all()
    assert abs((found.p[2:] < 0.05).mean() - 0.05) < 0.012  # 3.5 standard errors
