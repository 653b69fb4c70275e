import numpy as np
import polars as pl
import pytest

from tests.support import vcf_text, write
from warehouse import Listener
from warehouse.genetics.genotypes import (
    MISSING,
    MISSING_WORD,
    Calls,
    Genotypes,
    PackedRow,
    pack,
    totals,
    unpack,
)
from warehouse.store.dataset_inputs import genotypes_input
from warehouse.store.project import read_project
from warehouse.store.session import reading


def packed_rows(calls):
    width, packed = pack(calls)
    return [
        PackedRow(int(ploidy), width, row.tobytes(), None, None, None, None)
        for ploidy, row in zip(calls.ploidy, packed, strict=True)
    ]


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 67])
def test_every_dosage_survives_packing_also_among_rows_of_other_widths(n):
    rng = np.random.default_rng(n)
    blocks = []
    for ploidy in (1, 2, 3, 4, 14, 15, 64):
        dosage = rng.choice([*range(ploidy + 1), ploidy, MISSING], (30, n)).astype(np.uint8)
        blocks.append(Calls(dosage, np.full(30, ploidy, np.uint8)))
        assert unpack(packed_rows(blocks[-1]), n).dosage.tolist() == dosage.tolist()
    together = unpack([row for block in blocks for row in packed_rows(block)], n)
    assert together.dosage.tolist() == [row for block in blocks for row in block.dosage.tolist()]


def test_the_stored_layout_has_the_first_call_in_the_top_bits():
    width, packed = pack(Calls(np.uint8([[0, 1, 2, MISSING, 1]]), np.uint8([2])))
    assert (width, packed.tolist()) == (2, [[0b00_01_10_11, 0b01_00_00_00]])


def test_masking_is_inclusive_and_spares_calls_without_a_score():
    calls = Calls(
        np.uint8([[1, 1, 1, 1]]),
        np.uint8([2]),
        dp=np.uint16([[4, 5, MISSING_WORD, 9]]),
        gq=np.uint8([[99, 20, MISSING, 19]]),
        ds=np.uint16([[900] * 4]),
    ).masked(5, 20)
    np.testing.assert_array_equal(calls.values(np.float64), [[np.nan, 0.9, 0.9, np.nan]])
    assert [int(count[0]) for count in calls.counts()] == [2, 2, 4]


def test_mixed_ploidy_is_counted_by_allele_and_scaled_to_the_highest():
    calls = Calls(np.uint8([[1, 1, 1, MISSING]]), np.uint8([4]), np.uint8([[1, 2, 4, 4]]))
    np.testing.assert_array_equal(calls.values(np.float32), [[4, 2, 1, np.nan]])
    assert [int(count[0]) for count in calls.counts()] == [3, 3, 7]


@pytest.mark.parametrize("value", [True, np.uint8(255), np.uint16(65534)])
def test_totals_do_not_overflow(value):
    assert totals(np.full((1, 70_000), value), 1).tolist() == [70_000 * int(value)]


def test_the_counts_of_a_load_serve_only_for_all_its_samples_and_follow_the_masks(wh):
    rng = np.random.default_rng(3)
    spellings = ["0/0", "0/1", "1/1", "./.", "1", "0/1/1/1"]
    records = [[f"{rng.choice(spellings)}:{rng.integers(1, 9)}" for _ in range(12)] for _ in range(40)]
    wh.load(write(wh.path / "g.vcf", vcf_text(list("abcdefghijkl"), records, "GT:DP")))
    write(wh.path / "warehouse.toml", "[filters]\nmin_dp = 4\n")
    project = read_project(wh.path)
    with reading(project, Listener()) as connection:
        genotypes = genotypes_input(connection, project.filters, None).value
        ids = genotypes.variants["variant_id"].to_numpy()[1::3]
        turned = genotypes.of_accessions(list("lkjihgfedcba"))
        np.testing.assert_array_equal(turned.known_counts(ids), turned.calls(ids).counts())
        for others in ("abcdefghijk", "aacdefghijkl"):
            assert genotypes.of_accessions(list(others)).known_counts(ids) is None


def test_a_few_samples_of_many_are_read_in_pieces_that_join_to_the_same_calls(monkeypatch):
    rng, sizes = np.random.default_rng(0), []
    dosage, depths = rng.integers(3, size=(2, 40, 100), dtype=np.uint8)
    ploidies, depths = np.full_like(dosage, 2), depths.astype(np.uint16)
    ploidies[-1, ::2], depths[5:] = 4, MISSING_WORD

    def fetch(ids, _):
        sizes.append(len(ids))
        mixed, dp = ploidies[ids] if 39 in ids else None, depths[ids] if min(ids) < 5 else None
        return Calls(dosage[ids], ploidies[ids].max(axis=1), mixed, dp)

    samples = pl.DataFrame({"slot": [7, 2]})
    few = Genotypes("d", False, 0, 0, samples, pl.DataFrame(), fetch, n_stored=100)
    whole = vars(few.calls(np.arange(40)))
    monkeypatch.setattr("warehouse.genetics.genotypes.MAX_DROPPED_CALLS", 1000)
    np.testing.assert_equal(vars(few.calls(np.arange(40))), whole)
    assert sizes == [40, 10, 10, 10, 10]
