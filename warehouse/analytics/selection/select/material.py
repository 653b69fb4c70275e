"""Tells from their genotypes whether the candidates are inbred lines, and what their ploidy is."""

from dataclasses import dataclass

import numpy as np

from warehouse.genetics.genotypes import Genotypes

SAMPLED_SNPS = 1000
MAX_HETEROZYGOSITY = 0.25  # of inbred lines, as a share of that under random mating. An F4 has 0.25.


@dataclass(frozen=True)
class Material:
    ploidy: int = 2
    is_inbred: bool = False


def material_of(names: list[str], genotypes: Genotypes | None) -> Material:
    if not genotypes:
        return Material()
    is_candidate = genotypes.samples["accession"].is_in(names).to_numpy()
    ids = genotypes.variants.filter("is_eligible")["variant_id"].to_numpy()
    if not len(ids) or not is_candidate.any():
        return Material()
    calls = genotypes.calls(ids[:: -(-len(ids) // SAMPLED_SNPS)])
    x, k = calls.values(np.float32), calls.ploidy[:, None].astype(np.float32).clip(min=1)
    is_called = ~np.isnan(x)
    p = np.nansum(x / k, axis=1, keepdims=True) / is_called.sum(axis=1, keepdims=True).clip(min=1)
    observed = np.nansum((x * (k - x) / (k - 1).clip(min=1))[:, is_candidate])
    expected = (k * p * (1 - p) * is_called[:, is_candidate]).sum()
    return Material(max(1, int(np.median(k))), bool(observed < MAX_HETEROZYGOSITY * expected))
