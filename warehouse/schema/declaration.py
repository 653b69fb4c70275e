"""What the help, a study and the report know about an analysis without importing its computation."""

from collections.abc import Mapping
from typing import NamedTuple


class Order(NamedTuple):
    """The order of a table in the report, which decides the rows that are kept if it is too long."""

    column: str
    descending: bool
    kept: str  # describes those rows
    by_size: bool = False  # sort by absolute value, which keeps both ends


class Flagged(NamedTuple):
    """Rows of a result that point to errors in the data. The report's summary counts them."""

    view: str
    where: str  # an SQL condition
    noun: str  # what a row is, such as "plot value"
    finding: str  # follows the count, such as "flagged as outlying"


class Guide(NamedTuple):
    """How the report shows an analysis. Tables are named by their views."""

    heading: str
    reading: str  # a sentence on how to read the result
    comes_first: bool = False  # in the section of its field
    open_tables: tuple[str, ...] = ()  # shown unfolded; by default, the first table
    hidden_tables: tuple[str, ...] = ()  # matrices, and tables that only a plot can use
    titles: Mapping[str, str] = {}  # by default, made from the table's name
    orders: Mapping[str, Order] = {}  # by default, the most significant rows first
    pairs: Mapping[str, tuple[str, str]] = {}  # a table's value, and the SQL that picks the closest pairs
    scan_table: str | None = None  # the SNPs that the Manhattan plot names under the pointer
    sheets: tuple[str, ...] = ()  # the tables that go into the workbook
    flagged: Flagged | None = None
    has_further_loci: bool = False  # the summary links to these results, but does not count their loci


class ResultList(NamedTuple):
    """A list of accessions that a result defines, and that --accessions can name."""

    stem: str
    view: str
    is_member: str  # a column of the view

    def name_of(self, result: str) -> str:
        return self.stem if result == "default" else f"{self.stem}-{result}"


class Declaration(NamedTuple):
    """The `DECLARATION` in an analysis's `__init__.py`. Kinds of data are the keys of `runs.needs.KINDS`."""

    summary: str  # one line of help
    examples: tuple[str, ...]  # the arguments of each example in the help
    needs: tuple[str, ...]  # the kinds of data whose absence explains a failure
    guide: Guide
    # Without a study, `run all` runs the analysis if these are loaded. For quick ones that need no option.
    default_study_needs: tuple[str, ...] | None = None
    has_plots: bool = True  # if so, its `plots.py` must exist
    makes_list: ResultList | None = None
    # If so, its option `dataset` names the input, and `into` names both the new dataset and the result.
    makes_dataset: bool = False
    chosen_plots_note: str | None = None  # what the {flags} that choose plots limit, if not all the data
    scale_view: str | None = None  # the view whose `transform` says on which scale the estimates are
    outlier_view: str | None = None  # the view of flagged plots that `warehouse exclude --outliers` reads
