"""Seeded random trial networks, each with one of the models that both the engine and glmmTMB can fit."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.stats.mixed.design import Fixed, FixedDesign
from warehouse.stats.mixed.engine.covariances.structures import (
    Compound,
    Diagonal,
    FactorAnalytic,
    Unstructured,
)
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual, field_term

# Reads a table of plots with a design's number, formula and dispformula, and prints each REML criterion.
GLMMTMB = """
suppressMessages(library(glmmTMB))
plots <- read.csv(commandArgs(TRUE)[1])
for (rows in split(plots, plots$design)) {
  for (name in c("site", "line", "rep", "plot")) rows[[name]] <- factor(rows[[name]])
  fit <- try(silent = TRUE, suppressWarnings(glmmTMB(
    as.formula(rows$formula[1]), rows, dispformula = as.formula(rows$dispformula[1]), REML = TRUE, se = FALSE
  )))
  cat(if (inherits(fit, "try-error")) "nan" else sprintf("%.6f", 2 * fit$fit$objective), "\\n")
}
"""
KINDS = ("intercepts", "slopes", "diag", "cs", "us", "fa1", "fa2", "ar1")


@dataclass(frozen=True)
class Design:
    kind: str
    model: Model
    plots: pl.DataFrame


def random_design(seed):
    """Variances are often zero and covariances often singular, so that many optima are on the boundary."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    n_lines, n_sites = rng.integers(12, 50), rng.integers(5, 8) if kind == "fa2" else rng.integers(3, 6)
    site, rep, plot = np.indices((n_sites, 2, n_lines)).reshape(3, -1)
    line = np.concatenate([rng.permutation(n_lines) for _ in range(2 * n_sites)])
    is_kept = rng.random(len(line)) < rng.uniform(0.65, 1.1)
    site, rep, plot, line = site[is_kept], rep[is_kept], plot[is_kept], line[is_kept]

    def deviation(size=None):
        return rng.lognormal(-0.3, 0.7, size) * (rng.random(size) < 0.75)

    x, block = rng.standard_normal(len(line)), 2 * site + rep
    loadings = rng.normal([0.8, 0], 0.5, (n_sites, 2)) * deviation(2)
    genetic = rng.standard_normal((n_lines, 2)) @ loadings.T
    genetic += rng.standard_normal(genetic.shape) * deviation(n_sites) / 2
    is_by_site = rng.random() < 0.5
    y = site + x + genetic[line, site] + deviation() * rng.standard_normal(2 * n_sites)[block]
    y += rng.standard_normal(len(y)) * rng.lognormal(0, 0.5 * is_by_site, n_sites)[site]
    y += (kind == "slopes") * deviation() * rng.standard_normal(n_lines)[line] * x
    if kind == "ar1":
        correlations = rng.uniform(0.3, 0.95) ** np.abs(np.subtract.outer(*[np.arange(n_lines)] * 2))
        y += (rng.standard_normal((2 * n_sites, n_lines)) @ np.linalg.cholesky(correlations).T)[block, plot]

    terms, formula = {
        "intercepts": ([RandomTerm(line), RandomTerm(line * n_sites + site)], "(1|line) + (1|line:site)"),
        "slopes": ([RandomTerm(line, Unstructured(2), covariates=np.column_stack([x**0, x]))], "(x|line)"),
        "diag": (
            [RandomTerm(line), RandomTerm(line, Diagonal(n_sites), site)],
            "(1|line) + diag(0+site|line)",
        ),
        "cs": ([RandomTerm(line, Compound(n_sites), site)], "cs(0+site|line)"),
        "us": ([RandomTerm(line, Unstructured(n_sites), site)], "us(0+site|line)"),
        "fa1": (
            [RandomTerm(line, FactorAnalytic(n_sites, 1), site)],
            "rr(0+site|line, d=1) + diag(0+site|line)",
        ),
        "fa2": (
            [RandomTerm(line, FactorAnalytic(n_sites, 2), site)],
            "rr(0+site|line, d=2) + diag(0+site|line)",
        ),
        "ar1": ([RandomTerm(line), field_term(plot, 0 * plot, block)], "(1|line) + ar1(0+plot|site:rep)"),
    }[kind]
    y *= 10.0 ** rng.integers(-1, 2)
    fixed = FixedDesign([Fixed(0 * site), Fixed(site), Fixed(0 * site, x)])
    residual = Residual(Diagonal(n_sites), site) if is_by_site else Residual()
    plots = pl.DataFrame({"y": y, "x": x, "site": site, "line": line, "rep": rep, "plot": plot}).with_columns(
        design=seed,
        formula=pl.lit(f"y ~ site + x + {formula} + (1|site:rep)"),
        dispformula=pl.lit("~ 0 + site" if is_by_site else "~ 1"),
    )
    return Design(kind, Model(y, fixed, [*terms, RandomTerm(block)], residual), plots)
