"""Parses pedigrees written as text: the notation of Purdy et al. (1968), and crosses in brackets."""

import re
from dataclasses import dataclass
from itertools import accumulate

MAX_DOSES = 20  # of a recurrent parent
MAX_BRACKETS = 50
UNKNOWN_PARENTS = {"na", "?", "-", "0", "op", "open", "unknown", "none", "null"}
# The sign of a cross. Later crosses have more slashes, or their number between two.
SIGN = re.compile(r"/\s*([2-9]|1\d)\s*/|/{1,9}|×|(?<=[\s)\]])[xX](?=[\s(\[])")
DOSES_AFTER, DOSES_BEFORE = re.compile(r"(.+?)\s*\*\s*(\d\d?)"), re.compile(r"(\d\d?)\s*\*\s*(.+)")


class UnclearPedigreeError(ValueError):
    """The text does not say which parents were crossed in which order."""


@dataclass(frozen=True)
class Cross:
    """A parent with more than one dose is the recurrent parent of a backcross."""

    female: "Parent"
    male: "Parent"
    female_doses: int = 1
    male_doses: int = 1


Parent = Cross | str | None  # None is unknown


def parse_pedigree(text: str) -> Cross | None:
    """Return the last cross of a text such as A/B//C, A*2/B or (A x B) x C, or None if it has none."""
    text = " ".join(text.split())
    if text.casefold() == "n/a" or not (SIGN.search(text) or "*" in text):
        return None
    if text.count("(") + text.count("[") > MAX_BRACKETS or not isinstance(cross := _parent(text), Cross):
        raise UnclearPedigreeError
    return cross


def _parent(text: str) -> Parent:
    depths = _depths(text := text.strip())
    if len(text) > 2 and all(depths[:-1]):
        return _parent(text[1:-1])
    signs = [sign for sign in SIGN.finditer(text) if not depths[sign.start()]]
    if not signs:
        if not text or "*" in text or any(depths):
            raise UnclearPedigreeError
        return None if text.casefold() in UNKNOWN_PARENTS else text
    orders = [int(sign[1] or len(sign[0])) for sign in signs]
    last = max(orders)
    # A name such as 92/3/17 has a number between slashes, but no earlier cross to go with it.
    if orders.count(last) > 1 or (signs[orders.index(last)][1] and last - 1 not in orders):
        raise UnclearPedigreeError
    sign = signs[orders.index(last)]
    sides = text[: sign.start()].strip(), text[sign.end() :].strip()
    (female, female_doses), (male, male_doses) = (
        _with_doses(side, is_female=is_female, is_single=len(signs) == 1)
        for side, is_female in zip(sides, (True, False), strict=True)
    )
    if min(female_doses, male_doses) != 1 or max(female_doses, male_doses) > MAX_DOSES:
        raise UnclearPedigreeError
    return Cross(_parent(female), _parent(male), female_doses, male_doses)


def _with_doses(text: str, *, is_female: bool, is_single: bool) -> tuple[str, int]:
    """The doses stand beside the sign of their cross. In a single cross they may also be on the outside."""
    if (is_female or is_single) and (found := DOSES_AFTER.fullmatch(text)):
        return found[1], int(found[2])
    if (not is_female or is_single) and (found := DOSES_BEFORE.fullmatch(text)):
        return found[2], int(found[1])
    return text, 1


def _depths(text: str) -> list[int]:
    """Return the number of open brackets after each character."""
    depths = list(accumulate((letter in "([") - (letter in ")]") for letter in text))
    if depths and (depths[-1] or min(depths) < 0):
        raise UnclearPedigreeError
    return depths
