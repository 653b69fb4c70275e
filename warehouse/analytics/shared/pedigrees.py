"""Reads the parents that passports record. Synonyms are applied, and the order of rows does not matter."""

from collections.abc import Mapping
from dataclasses import dataclass

from warehouse.analytics.shared.cross_notation import Cross, Parent, UnclearPedigreeError, parse_pedigree
from warehouse.errors import count, listing
from warehouse.notes import Note, warning
from warehouse.schema.analysis import Read, Reader

ROLES = ("female", "male")


@dataclass(frozen=True)
class Pedigrees:
    parents: dict[str, list[str]]  # one or two known parents; a selfed accession has its parent twice
    unread: dict[str, str]  # the texts that describe a cross but not its order, such as A/B/C
    crosses: frozenset[str] = frozenset()  # the unnamed ancestors in `parents`, such as A/B in A/B//C

    @property
    def accessions(self) -> list[str]:
        """Every accession that has a recorded parent or is one."""
        return sorted(
            {*self.parents, *(name for pair in self.parents.values() for name in pair)} - self.crosses
        )

    def unread_notes(self, accessions: list[str]) -> list[Note]:
        examples = [f"{name} ({self.unread[name]})" for name in accessions if name in self.unread]
        text = (
            f"The pedigree text of {count(len(examples), 'accession')} does not say which parents were "
            f"crossed in which order, so they count as unknown: {listing(examples, 3)}. "
            "Write it as in A/B//C, or load the columns female and male."
        )
        return [warning("pedigrees_not_read", text)] if examples else []


def read_parent_columns(read: Reader) -> dict[str, tuple[str | None, str | None]]:
    """Return the female and the male parent of each accession that has either."""
    females, males = (_read_attribute(role, read) for role in ROLES)
    return {name: (females.get(name), males.get(name)) for name in sorted(females | males)}


def read_pedigrees(read: Reader) -> Pedigrees:
    """An accession with neither `female` nor `male` takes them from a `pedigree` such as A/B or A/B//C."""
    parents = {name: list(filter(None, pair)) for name, pair in read_parent_columns(read).items()}
    texts = {name: text for name, text in _read_attribute("pedigree", read).items() if name not in parents}
    crosses, unread = {}, {}
    for name, text in texts.items():
        try:
            if cross := parse_pedigree(text):
                crosses[name] = cross
        except UnclearPedigreeError:
            unread[name] = text
    main_names = dict(read(Read("synonyms")).select("synonym", "accession").rows()) if crosses else {}
    unnamed: dict[str, list[str]] = {}
    for name, cross in crosses.items():
        if known := _follow(cross, name, main_names, unnamed)[1]:
            parents[name] = known
    return Pedigrees(unnamed | parents, unread, frozenset(unnamed.keys() - parents.keys()))


def _follow(
    cross: Cross, offspring: str, main_names: Mapping[str, str], unnamed: dict[str, list[str]]
) -> tuple[str, list[str]]:
    """Return a name for a cross, and its known parents. Add the crosses before it to `unnamed`.

    Equal crosses get the same name, so that lines with the same pedigree are full sibs.
    """

    def name_of(parent: Parent) -> str | None:
        if isinstance(parent, Cross):
            name, known = _follow(parent, offspring, main_names, unnamed)
            return name if known and unnamed.setdefault(name, known) else None
        main = parent and main_names.get(parent, parent)
        return None if main == offspring else main

    female, male = name_of(cross.female), name_of(cross.male)
    name, known = f"({female or '?'} × {male or '?'})", list(filter(None, [female, male]))
    recurrent, first = female if cross.female_doses > 1 else male, name
    for doses in range(2, max(cross.female_doses, cross.male_doses) + 1):
        unnamed[name], known = known, list(filter(None, [name, recurrent]))
        name = f"{first} with {doses} doses of the {'female' if cross.female_doses > 1 else 'male'}"
    return name, known


def _read_attribute(attribute: str, read: Reader) -> dict[str, str]:
    rows = read(Read("passport_attributes", attribute=attribute))
    return dict(rows.select("accession", "value").drop_nulls().rows())
