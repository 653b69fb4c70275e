import pytest

from tests.support import vcf_text, write


@pytest.fixture
def add(wh):
    """Load a VCF as a batch of the dataset main, or as `dataset`, and return its load's number."""

    def load(name, samples, records, keys="GT", header=(), dataset="main", **options):
        path = write(wh.path / f"{name}.vcf", vcf_text(samples, records, keys, header))
        wh.notes.clear()
        return wh.load(path, dataset=dataset, **{"join": dataset == "main"} | options)["load_id"][0]

    return load
