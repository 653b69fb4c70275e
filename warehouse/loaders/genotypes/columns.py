"""The usual names of the columns that describe markers."""


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Names are as `key` gives them, in order of preference.
MAP_COLUMNS = {
    "name": words("customersnpid marker markername markerid markers snp snpid snpname variant rs name id"),
    "alias": words("interteksnpid facilitymarkername"),
    "chrom": words("chrom chromosome chr"),
    "pos": words("pos position bp chrompos posbp positionbp physicalposition"),
    "ref": words("ref reference refallele referenceallele xallele allelex"),
    "alt": words("alt alternate altallele alternateallele yallele alleley"),
}
