"""Tests what the words of a heading suggest about a column that has no role."""

import itertools
import re

from warehouse.loaders.shared.headers import WORDS, key, words_of

MEASURES = set(map(key, WORDS["measures"]))
WEATHER = set(WORDS["weather"])
STRUCTURE_NAME = re.compile(r"(grp|group|pop|subpop|cluster|q|pc)\d\d?")  # ancestry, or a principal component


def is_measure(name: str) -> bool:
    """Return whether a heading has a word such as yield or height."""
    return not MEASURES.isdisjoint(words_of(name))


def is_weather(name: str) -> bool:
    """Return whether one or two words of a heading name a variable of the weather."""
    words = re.split(r"[\W_]+", name.casefold())
    return not WEATHER.isdisjoint([*words, *map("".join, itertools.pairwise(words))])


def is_condition(name: str) -> bool:
    """Return whether a heading describes the site or its management."""
    return any(word in WORDS["conditions"] for word in words_of(name)[:1])


def may_be_covariate(name: str) -> bool:
    is_named = key(name) in WORDS["densities"] or STRUCTURE_NAME.fullmatch(key(name))
    return bool(is_named) or is_weather(name) or is_condition(name)
