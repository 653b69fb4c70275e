"""The VCF specification's own valid and invalid files."""

from collections import Counter

from tests.fuzz import plain
from tests.fuzz.targets import compared
from tests.support import real
from warehouse.errors import InputError


def outcome(path):
    """A file that loads must give the calls of the plain parser."""
    try:
        compared(path, "vcf", plain.vcf)
    except InputError as error:
        return "no samples" if "there are no sample columns" in error.message else "refused"
    return "loaded" if plain.vcf(path.read_bytes()) else "no records"


def test_valid_files_with_calls_load():
    found = Counter(map(outcome, real("vcf-spec-tests").glob("*/passed/*.vcf")))
    assert found == {"loaded": 45, "no samples": 28, "no records": 3}


def test_invalid_files_load_no_wrong_call():
    found = Counter(map(outcome, real("vcf-spec-tests").glob("*/failed/*.vcf")))
    assert (found["loaded"], found.total()) == (211, 607)
