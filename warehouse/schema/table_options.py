"""The options of a table of plots, passports, synonyms or traits."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from warehouse.schema.file_options import FileOptions


@dataclass(frozen=True, kw_only=True)
class TableOptions(FileOptions):
    column: Annotated[
        dict[str, str], "ROLE=NAME: the column that plays a role, such as accession=Variety_ID."
    ] = field(default_factory=dict)
    rename: Annotated[dict[str, str], "OLD=NEW: another name for a column or trait, such as Yld=yield."] = (
        field(default_factory=dict)
    )
    constant: Annotated[dict[str, str], "ROLE=VALUE: for a file without that column, such as year=2024."] = (
        field(default_factory=dict)
    )
    cumulative: Annotated[bool, "The file replaces all earlier values of its trials and traits."] = False
    numeric: Annotated[tuple[str, ...], "A column to read as a numeric trait, whatever it looks like."] = ()
    ordinal: Annotated[tuple[str, ...], "A column or trait to read as an ordinal trait."] = ()
    categorical: Annotated[tuple[str, ...], "A column or trait to read as a categorical trait."] = ()
    attribute: Annotated[tuple[str, ...], "A column to keep as text, not as design or trait."] = ()
    decimal: Annotated[Literal[".", ","] | None, "The decimal mark, where numbers are ambiguous."] = None
    date_format: Annotated[str | None, "Format of dates where they are ambiguous, such as %d/%m/%Y."] = None
    synonyms: Annotated[tuple[str, ...], "A column with synonyms of the accession."] = ()
