"""The registry of the kinds of file. Each kind is a folder of the same name, with these modules:

- `detect.py`: `detect(preview)` returns the file's format if it is of this kind, else None.
- `parse.py`: checks the file and returns its rows. It never imports the store.
- `store.py`: `store_file(draft, load_id, path, options, request)` appends the rows and returns notes.
"""

import importlib
from pathlib import Path
from types import ModuleType
from typing import Literal, NamedTuple

from warehouse.execution.progress import Listener
from warehouse.schema.annotation_options import AnnotationOptions
from warehouse.schema.genotype_options import GenotypeOptions
from warehouse.schema.reference_options import ReferenceOptions
from warehouse.schema.table_options import TableOptions

Group = Literal["reference", "annotation", "genotypes", "table"]
TYPE_OPTIONS = ("numeric", "ordinal", "categorical")
# The options of a table that name a column, a trait or a trial.
NAMING_OPTIONS = ("column", "rename", "constant", *TYPE_OPTIONS, "attribute", "synonyms")
_ANNOTATION = ("column", "rename", "attribute")


class Kind(NamedTuple):
    group: Group  # a file is tested against the groups in the order of `Group`
    options: type
    uses: tuple[str, ...] = ()  # of NAMING_OPTIONS; any other option causes a warning
    priority: int = 0  # within a group, the highest is tested first


class Preview(NamedTuple):
    """The first rows of a file. For the annotation kinds, the first row is a possible header."""

    path: Path
    rows: list[list[str]]
    marker_map: Path | None = None


class Request(NamedTuple):
    """The settings of a load that are not options of the file."""

    format: str
    replace: bool
    listener: Listener


# In the order in which files are loaded, since each kind can change how the later ones are read.
KINDS = {
    "genotypes": Kind("genotypes", GenotypeOptions),
    "synonyms": Kind("table", TableOptions, ("column", "rename", "synonyms")),
    "traits": Kind("table", TableOptions, ("rename",), priority=3),
    "phenotypes": Kind("table", TableOptions, NAMING_OPTIONS, priority=-1),
    "trials": Kind("table", TableOptions, ("rename",), priority=2),
    "passports": Kind("table", TableOptions, ("column", "rename", "attribute", "synonyms"), priority=1),
    "genome": Kind("reference", ReferenceOptions),
    "genes": Kind("reference", ReferenceOptions, priority=1),
    "proteins": Kind("reference", ReferenceOptions, priority=-1),
    "functions": Kind("annotation", AnnotationOptions, _ANNOTATION),
    "expression": Kind("annotation", AnnotationOptions, _ANNOTATION, priority=1),
    "map": Kind("annotation", AnnotationOptions, _ANNOTATION, priority=2),
    "predictions": Kind("annotation", AnnotationOptions, _ANNOTATION, priority=3),
}
# Each is a folder of genotypes/, whose `parse.read` yields a `GenotypeFile`. Other kinds have one format.
GENOTYPE_FORMATS = ("vcf", "bcf", "plink", "ped", "hapmap", "dart", "matrix", "kasp", "genalex")
FORMATS = (*GENOTYPE_FORMATS, *(kind for kind in KINDS if kind != "genotypes"))
ANNOTATION_FORMATS = tuple(name for name, kind in KINDS.items() if kind.group == "annotation")


def kind_of(form: str) -> str:
    return "genotypes" if form in GENOTYPE_FORMATS else form


def import_part(kind: str, part: str) -> ModuleType:
    """Import a module of a kind's folder. Only the kinds that a command needs are imported."""
    return importlib.import_module(f"{__name__}.{kind}.{part}")
