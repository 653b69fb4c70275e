"""A warehouse of format 2 gets the phase of its VCFs when they are loaded again.

The release made `format-2-phased.zip`: the dataset `single` from a.vcf, with a kinship, and `joined` from
b.vcf and c.vcf. Only c.vcf is unphased.
"""

from tests.loaders.genotypes.test_phase import CALLS, calls_of
from tests.store.test_migration import unpacked
from tests.support import folder_state


def test_loading_a_file_again_adds_its_phase_and_keeps_the_results(tmp_path):
    old, _ = unpacked("format-2-phased.zip", tmp_path)
    a, b, c = (tmp_path / f"{name}.vcf" for name in "abc")
    records = {path: [line for line in path.read_text().splitlines() if line[0] != "#"] for path in (a, b, c)}
    assert old.sql("select count(*), count_if(is_phased) from genotype_calls").row(0) == (120, 0)
    outcomes = old.load(a, b, c).select("outcome", "load_id").rows()
    assert outcomes == [("phased", 1), ("phased", 2), ("unchanged", 3)]
    assert old.sql(CALLS.format("single")).rows() == list(calls_of(records[a]))
    joined = [
        " ".join([first, *second.split()[9:]]) for first, second in zip(records[b], records[c], strict=True)
    ]
    assert old.sql(CALLS.format("joined")).rows() == list(calls_of(joined))
    assert old.status().filter(kind="result")["state"].to_list() == ["fresh"]
    before = folder_state(tmp_path)
    assert set(old.load(a, b, c)["outcome"]) == {"unchanged"} and folder_state(tmp_path) == before
