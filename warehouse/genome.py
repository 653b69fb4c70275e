"""A genome in memory: its sequences' lengths, with bases read from the store when they are needed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Genome:
    assembly: str | None
    lengths: Mapping[str, int]  # by sequence name
    bases: Callable[[str, int, int], str]  # of a sequence, from 1 with both ends, cut to its length
