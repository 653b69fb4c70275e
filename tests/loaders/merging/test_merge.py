import dataclasses
from contextlib import contextmanager

import pyarrow as pa
import pytest

from tests.loaders.steps import calls, exclude, merge, samples, undo
from tests.support import cli
from warehouse.errors import DataError, UsageError
from warehouse.loaders.genotypes import writer
from warehouse.loaders.merging.derived import follow_genotypes
from warehouse.store.project import read_project
from warehouse.store.session import writing

DATASETS = "select list(dataset order by dataset) from datasets"


@pytest.fixture
def pair(add):
    return (
        add("a", "AX", [["0/0", "0/1"], ["1/1", "1/1"]], dataset="one"),
        add("b", "BX", ["1 100 . G A . . . GT 0/0 0/1"], dataset="two"),
    )


@pytest.fixture
def add_as(add, monkeypatch):
    """Load a VCF as if its loader had said these things of it."""
    opened = writer.open_genotypes

    def load(name, sample, sites, details=None, **facts):
        @contextmanager
        def altered(*arguments):
            with opened(*arguments) as file:

                def parse(part):
                    block = file.parse(part)
                    return block and dataclasses.replace(block, details=details or {})

                yield dataclasses.replace(file, parse=parse, **{"is_stranded": False} | facts)

        monkeypatch.setattr(writer, "open_genotypes", altered)
        add(name, sample, [f"{site} . . . GT 1/1" for site in sites], dataset=name)

    return load


def test_shared_or_all_variants(wh, add, pair):
    add("c", "C", [["0/0"]], dataset="other")
    done = cli("-C", wh.path, "merge", "one", "two", "--into", "both")
    assert "left out: 1 that not all samples have" in done.stderr
    assert (samples(wh, "both"), calls(wh, "both")) == (["A", "X", "B", "X#2"], {"m1": [0, 1, 2, 1]})
    listed = "select part, variant, merged_variant from merged_variants where not is_recoded"
    assert wh.sql(listed).rows() == [("one", "m2", None)]
    assert merge(wh, "one", "two") == 4 and wh.notes.of("up_to_date")
    for error, message, names, choices in [
        (DataError, "--replace", ("one", "two"), {"all_variants": True}),
        (DataError, "Did you mean 'two'", ("one", "twoo"), {}),
        (DataError, "exists already", ("one", "two"), {"into": "other", "replace": True}),
        (UsageError, "two or more", ("one", "one"), {}),
        (UsageError, "part of itself", ("one", "both"), {"replace": True}),
    ]:
        with pytest.raises(error, match=message):
            merge(wh, *names, **choices)
    wider = merge(wh, "one", "two", all_variants=True, replace=True)
    assert calls(wh, "both")["m2"] == [2, 2, None, None]
    undo(wh, wider)
    assert list(calls(wh, "both")) == ["m1"]


def test_merges_of_merges_follow_batches_exclusions_and_undos(wh, add, pair):
    add("c", "C", [["1/1"]], dataset="three")
    merge(wh, "one", "two")
    merge(wh, "both", "three", into="all")
    add("later", "BX", [["0/0", "0/0"]], dataset="one", join=True)
    assert samples(wh, "all") == ["A", "X", "B", "X#2", "C", "B#2", "X#3"]
    assert calls(wh, "all") == {"m1": [0, 1, 2, 1, 2, 0, 0]}
    exclude(wh, "one", "X")
    assert samples(wh, "all") == ["A", "B", "X#2", "C", "B#2", "X#3"]
    with writing(read_project(wh.path), wh.notes) as draft:
        assert follow_genotypes(draft, wh.notes) == [] and not draft.changed
    wh.restore(1)
    assert len(samples(wh, "all")) == 7
    undo(wh, wh.sql("select load_id from datasets where dataset = 'all'").item())
    assert wh.sql(DATASETS).item().to_list() == ["both", "one", "three", "two"]
    assert "'two'" in undo(wh, pair[1]).of("merge_withdrawn")
    assert wh.sql(DATASETS).item().to_list() == ["one", "three"]


def test_unknown_strands(wh, add_as):
    add_as("a", "A", ["1 1 p A T", "1 2 q A G", "1 3 r A G"], format="plink")
    add_as("b", "B", ["1 1 p A T", "1 2 q C T", "1 3 r A G"], is_stranded=True)
    merge(wh, "a", "b")
    assert calls(wh, "both") == {"r": [2, 2]}
    listed = "select variant, outcome from merged_variants where part = 'b' order by 1"
    assert wh.sql(listed).rows() == [("p", "ambiguous_strand"), ("q", "strand_flip")]
    merge(wh, "a", "b", same_strand=True, fix_strand=True, replace=True)
    assert calls(wh, "both") == {"p": [2, 2], "q": [2, 0], "r": [2, 2]}
    assert wh.sql(listed).rows() == [("q", "complemented")]


def test_dart_markers_keep_their_ids_ratings_and_plates(wh, add_as):
    for name, rating in (("a", 0.98), ("b", 0.91)):
        details = {"reproducibility": pa.array([rating, 1]), "n_alignments": pa.array([0, 1])}
        facts = {"format": "dart", "sample_attributes": {"plate": [f"plate {name}"]}}
        add_as(name, name.upper(), ["Un 0 17|F|0-9:A>T A T", f"1 500 tag-{name} A G"], details, **facts)
    load_id = merge(wh, "a", "b")
    assert calls(wh, "both") == {"17|F|0-9:A>T": [2, 2]}
    assert (
        wh.sql(f"select reproducibility from stored.variant_details where load_id = {load_id}").item() == 0.91
    )
    plates = wh.sql(f"select slot, value from stored.sample_attributes where load_id = {load_id}").rows()
    assert plates == [(0, "plate a"), (1, "plate b")]


def test_dominant_and_unoriented_datasets_are_refused(wh, add_as):
    add_as("a", "A", ["1 1 p A G"])
    add_as("silico", "B", ["1 1 p A G"], format="dart", is_dominant=True)
    add_as("blind", "C", ["1 1 p A G"], format="matrix", is_oriented=False)
    with pytest.raises(DataError, match="silico scores presence or absence"):
        merge(wh, "a", "silico")
    with pytest.raises(DataError, match="which allele blind counts"):
        merge(wh, "a", "blind")
