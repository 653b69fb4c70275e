"""Compares the screen of `epistasis` with exact tests of all pairs, and checks null p-values.

Usage: python benchmarks/accuracy/epistasis_screen.py WAREHOUSE N_SNPS N_TRAITS

It takes runs of 25 neighbouring SNPs from the warehouse's genotypes, and simulates traits on them.
"""

import sys
from dataclasses import replace

import numpy as np

from warehouse import Warehouse
from warehouse.stats.general import p_values
from warehouse.stats.population.kinship import standardize
from warehouse.stats.scan import pair_search, pair_tests
from warehouse.stats.scan.pair_search import Pairs, Search, search_pairs

PLANTED, STORED_P = 3, 1e-4


def common_snps(folder):
    query = """select list(dosage::double order by accession) as calls
        from genotype_calls semi join filtered_snps using (dataset, variant_id)
        group by variant_id order by variant_id"""
    return np.array(Warehouse(folder).sql(query)["calls"].to_list(), float)


def main(folder, n_snps, n_traits):
    rng, every = np.random.default_rng(1), common_snps(folder)
    z = standardize(every.copy(), np.full(len(every), 2, np.uint8))
    kinship, n = z.T @ z / len(z), z.shape[1]
    rows = (25 * np.sort(rng.permutation(len(z) // 25)[: n_snps // 25])[:, None] + np.arange(25)).ravel()
    values, pairs = every[rows], Pairs(rows, len(rows))
    totals, null_p = np.zeros(6, int), []

    def fitted(y):
        return pair_tests.fit_null(kinship, y, np.full((1, n), n**-0.5), np.ones(n))

    for seed in range(n_traits):
        genetic = rng.normal(size=len(z)) @ z / np.sqrt(len(z) * kinship.diagonal().mean())
        y = np.sqrt(0.8) * genetic + np.sqrt(0.2) * rng.normal(size=n)
        model = fitted(y)
        sample = pair_search.with_screen(Search(model, pairs, 5, 0, 0), values.__getitem__, rows, seed)[1]
        null_p.append(10 ** -pair_tests.neg_log10_p(sample, model.freedom - 3))
        for a, b in z[rng.choice(rows, (PLANTED, 2))]:
            y += 0.4 * a * b / (a * b).std()
        model = fitted(y)
        search = Search(model, pairs, 5, pair_tests.share_at(STORED_P, model.freedom - 3), 10**7)
        exact, x = search_pairs(search, values.__getitem__), pair_search.prepared(model, values)[0]
        lengths = np.linalg.norm(model.whiten(x), axis=1) / np.linalg.norm(x, axis=1)
        screen = pair_search.with_screen(search, values.__getitem__, lengths, seed)[0].screen
        found = search_pairs(replace(search, screen=screen), values.__getitem__)
        is_lost = ~np.isin(exact.first * n_snps + exact.second, found.first * n_snps + found.second)
        passes = exact.share >= pair_tests.share_at(0.05 / exact.n_tested, model.freedom - 3)
        totals += (
            exact.n_tested,
            found.n_refitted,
            len(is_lost),
            sum(is_lost),
            sum(passes),
            sum(passes & is_lost),
        )
    p = np.concatenate(null_p)
    print("tested {:,}; refitted {:,}; stored {:,}, lost {:,}; Bonferroni {:,}, lost {:,}".format(*totals))
    print(
        f"null: {len(p):,} tests, λ {p_values.inflation(p):.3f}",
        *(f"{np.mean(p < a):.5f} under {a}" for a in (0.05, 0.001)),
        sep="; ",
    )


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
