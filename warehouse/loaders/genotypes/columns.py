"""The usual names of the columns that describe markers."""

import re

from warehouse.loaders.shared.headers import key


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Names are as `key` gives them, in order of preference.
MAP_COLUMNS = {
    "name": words("customersnpid marker markername markerid markers snp snpid snpname variant rs name id"),
    "alias": words("interteksnpid facilitymarkername"),
    "chrom": words("chrom chromosome chr linkagegroup lg"),
    "pos": words("pos position bp chrompos posbp positionbp physicalposition genomepos"),
    "mb": words("mb mbp posmb positionmb physicalpositionmb"),
    "cm": words("cm positioncm poscm cmposition cmpos geneticposition geneticpositioncm centimorgans"),
    "ref": words("ref reference refallele referenceallele xallele allelex"),
    "alt": words("alt alternate altallele alternateallele yallele alleley"),
}
UNUSED_COLUMNS = words("alleles maf strand callrate")
MAPPOLY_PLACES = ({"sequence", *MAP_COLUMNS["chrom"]}, {"sequenceposition", *MAP_COLUMNS["pos"]})
FLAPJACK_HEADER = re.compile(r'(?i)"?# ?fj\w+(?: ?= ?(\w+))?')  # such as "# fjFile = MAP"
SUMMARY_ROWS = frozenset(words("total totals grandtotal sum mean average"))


def describes_marker(name: str) -> bool:
    return any(key(name) in names for names in (*MAP_COLUMNS.values(), UNUSED_COLUMNS))


def is_mappoly(header: list[str], below: list[list[str]]) -> bool:
    """Whether the dosages of two parents stand between a marker's name and its chromosome and position."""
    if len(header) < 6 or any(map(describes_marker, header[1:3])):
        return False
    has_places = all(key(name) in names for name, names in zip(header[3:5], MAPPOLY_PLACES, strict=True))
    is_dosage = [bool(re.fullmatch(r"\d(\.0+)?", cell)) for row in below for cell in row[1:3] if cell != "NA"]
    return has_places and 2 * sum(is_dosage) > len(is_dosage)
