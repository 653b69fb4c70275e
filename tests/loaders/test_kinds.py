"""The registry of the kinds of file agrees with the folders."""

import inspect
from pathlib import Path

import pytest

from warehouse import loaders
from warehouse.loaders import GENOTYPE_FORMATS, KINDS, import_part

FOLDER = Path(loaders.__file__).parent


def test_the_registry_lists_every_folder():
    assert {path.parent.name for path in FOLDER.glob("*/store.py")} == KINDS.keys()
    assert {path.parent.name for path in FOLDER.glob("genotypes/*/parse.py")} == set(GENOTYPE_FORMATS)


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_detects_and_stores_with_the_options_that_it_registers(kind):
    assert len(inspect.signature(import_part(kind, "detect").detect).parameters) == 1
    *_, options, request = inspect.signature(import_part(kind, "store").store_file).parameters.values()
    assert (options.annotation, request.annotation) == (KINDS[kind].options, loaders.Request)
