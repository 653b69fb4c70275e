"""Reads the parents that passports record. Synonyms are applied, and the order of rows does not matter."""

import re
from dataclasses import dataclass

from warehouse.errors import count, listing
from warehouse.notes import Note, warning
from warehouse.schema.analysis import Read, Reader

ROLES = ("female", "male")
SINGLE_CROSS = re.compile(r"([^/×*()\[\]]+?)\s*(?:/|×|\s[xX]\s)\s*([^/×*()\[\]]+)")
CROSS_SIGN = re.compile(r"[/×*]|\s[xX]\s")
UNKNOWN_PARENTS = {"na", "?", "-", "0", "op", "open", "unknown", "none", "null"}


@dataclass(frozen=True)
class Pedigrees:
    parents: dict[str, list[str]]  # one or two known parents; a selfed accession has its parent twice
    unread: dict[str, str]  # the texts that describe a cross but name no parents, such as A/B//C

    @property
    def accessions(self) -> list[str]:
        """Every accession that has a recorded parent or is one."""
        return sorted({*self.parents, *(name for pair in self.parents.values() for name in pair)})

    def unread_notes(self, accessions: list[str]) -> list[Note]:
        examples = [f"{name} ({self.unread[name]})" for name in accessions if name in self.unread]
        text = (
            f"The pedigree text of {count(len(examples), 'accession')} is not a single cross, so their "
            f"parents count as unknown: {listing(examples, 3)}. Load the columns female and male for them."
        )
        return [warning("pedigrees_not_read", text)] if examples else []


def read_parent_columns(read: Reader) -> dict[str, tuple[str | None, str | None]]:
    """Return the female and the male parent of each accession that has either."""
    females, males = (_read_attribute(role, read) for role in ROLES)
    return {name: (females.get(name), males.get(name)) for name in sorted(females | males)}


def read_pedigrees(read: Reader) -> Pedigrees:
    """An accession with neither `female` nor `male` takes them from a `pedigree` such as A/B or A x B."""
    parents = {name: list(filter(None, pair)) for name, pair in read_parent_columns(read).items()}
    texts = {name: text for name, text in _read_attribute("pedigree", read).items() if name not in parents}
    crosses = {name: _parents_in(text) for name, text in texts.items()}
    if any(crosses.values()):
        main_names = dict(read(Read("synonyms")).select("synonym", "accession").rows())
        for name, written in crosses.items():
            if known := [
                main for parent in written or () if (main := main_names.get(parent, parent)) != name
            ]:
                parents[name] = known
    return Pedigrees(parents, {name: texts[name] for name, written in crosses.items() if written is None})


def _read_attribute(attribute: str, read: Reader) -> dict[str, str]:
    rows = read(Read("passport_attributes", attribute=attribute))
    return dict(rows.select("accession", "value").drop_nulls().rows())


def _parents_in(text: str) -> list[str] | None:
    """Return the known parents of a single cross, or None for any other cross."""
    if text.strip().casefold() == "n/a" or not CROSS_SIGN.search(text):
        return []
    cross = SINGLE_CROSS.fullmatch(text.strip())
    return [name for name in cross.groups() if name.casefold() not in UNKNOWN_PARENTS] if cross else None
