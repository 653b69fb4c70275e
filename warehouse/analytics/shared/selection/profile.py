"""The product profile: the traits to select on, with their weights or desired gains, and their levels."""

import math
import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

from warehouse.analytics.shared import common
from warehouse.analytics.shared.traits import chosen_traits
from warehouse.errors import DataError, UsageError, listing
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Read, Reader, ResultOf
from warehouse.schema.plot_choice import PlotOptions

SIGNS = {"higher": 1.0, "lower": -1.0}
LEVEL = re.compile(
    r"(?is)(?P<trait>.+?)\s*(?P<way>>=?|<=?|=>|=<|≥|≤)\s*(?P<number>[^<>=≥≤%]+?)\s*"
    r"(?P<share>%(?P<of_checks>\s*of\s+(the\s+)?checks?)?)?"
)


@dataclass(frozen=True, kw_only=True)
class ProfileOptions(PlotOptions, common.ResultOptions):
    weight: Annotated[
        dict[str, str],
        "TRAIT=NUMBER, negative if lower is better; repeatable. A weight of 0 only reports it.",
    ] = field(default_factory=dict)
    trait: Annotated[
        tuple[str, ...],
        "Trait with a weight of 1 in the direction that its dictionary calls better; repeatable. "
        "Default, without --weight or --gain: all that have a direction.",
    ] = ()
    gain: Annotated[
        dict[str, str],
        "TRAIT=NUMBER, the desired gain in trait units, instead of weights; repeatable. 0 is no change.",
    ] = field(default_factory=dict)
    require: Annotated[
        tuple[str, ...],
        "A culling level in trait units, such as 'dm>=28', or as a share of the checks, such as "
        "'yield>=105%'; repeatable.",
    ] = ()
    against_better: Annotated[bool, "Allow a weight or gain whose sign contradicts the dictionary."] = False
    scale: Annotated[
        Literal["standardized", "raw"],
        "Weights are per genetic standard deviation or, raw, economic weights per trait unit.",
    ] = "standardized"
    blup_name: Annotated[str, "The --name of the BLUPs to use.", ResultOf("blup")] = "default"


@dataclass(frozen=True)
class Level:
    """A culling level. Its sign is 1 for a minimum, and -1 for a maximum."""

    trait: str
    sign: float
    number: float
    is_share: bool  # the number is a percentage of the mean of the checks
    names_checks: bool = False  # it was written "% of checks"

    def __str__(self) -> str:
        unit = "% of checks" if self.names_checks else "%" if self.is_share else ""
        return f"{self.trait}{'>=' if self.sign > 0 else '<='}{self.number:g}{unit}"


@dataclass(frozen=True)
class Goal:
    """What the profile asks of one trait."""

    trait: str
    weight: float  # with a desired gain, 1 until the index derives the weight
    gain: float | None
    levels: tuple[Level, ...]
    direction: float  # 1 if higher is wanted, -1 if lower, and 0 if neither is known
    has_given_weight: bool

    @property
    def is_named(self) -> bool:
        return self.has_given_weight or bool(self.levels)


def read_goals(options: ProfileOptions, read: Reader, notes: list[Note]) -> list[Goal]:
    """Return the goals by the name of the trait. A one-sided level gives a trait its missing direction."""
    better = dict(read(Read("traits")).select("trait", "better").rows())
    levels = _levels(options.require, read)
    weights, gains = _numbers(options.weight, "weight", read), _numbers(options.gain, "gain", read)
    if gains and (options.trait or any(weights.values()) or weights.keys() & gains.keys()):
        fix = "Give every trait of the index a --gain. Look for weights in warehouse.toml too."
        raise UsageError("Desired gains cannot be combined with weights or --trait.", fix=fix)
    for flag, numbers in (("weight", weights), ("gain", gains)):
        _check_signs(numbers, flag, better, options.against_better, notes)
    directions = {trait: math.copysign(1, number) for trait, number in (weights | gains).items() if number}
    for trait in better.keys() - directions.keys():
        sides = {level.sign for level in levels if level.trait == trait}
        directions[trait] = SIGNS.get(better[trait], sides.pop() if len(sides) == 1 else 0.0)
    is_given = bool(weights or gains or options.trait)
    if options.trait or not is_given:
        traits = [trait for trait in chosen_traits(options.trait, (), read) if trait not in weights]
        weights |= _unit_weights(traits, directions, bool(options.trait), notes)
    if not any((weights | gains).values()):
        raise UsageError(f"Every {'gain' if gains else 'weight'} is zero.", fix="Give a trait to select for.")
    return [
        Goal(
            trait,
            1.0 if trait in gains else weights.get(trait, 0.0),
            gains.get(trait),
            tuple(level for level in levels if level.trait == trait),
            directions[trait],
            is_given and trait in weights | gains,
        )
        for trait in sorted({*weights, *gains, *(level.trait for level in levels)})
    ]


def _unit_weights(
    traits: list[str], directions: dict[str, float], are_named: bool, notes: list[Note]
) -> dict[str, float]:
    unknown = [trait for trait in traits if not directions[trait]]
    if unknown and (are_named or unknown == traits):
        name = unknown[0] if unknown[0].isidentifier() else "TRAIT"
        raise DataError(
            f"It is not known whether higher or lower is better for {listing(unknown, 3)}.",
            fix=f"Give a weight, such as --weight {name}=1 for higher or --weight {name}=-1 for lower, "
            f'or a level, such as --require "{name}>=105%", '
            "or load a trait dictionary with the column `better`.",
        )
    if unknown:
        text = f"Left {listing(unknown, 3)} out of the index: no direction is known."
        notes.append(info("no_direction", text))
    return {trait: directions[trait] for trait in traits if directions[trait]}


def _check_signs(
    numbers: dict[str, float], flag: str, better: dict[str, str], is_allowed: bool, notes: list[Note]
) -> None:
    for trait, number in numbers.items():
        if number * SIGNS.get(better[trait], 0) < 0:
            problem = f"{trait} has the {flag} {number:g}, but its dictionary says {better[trait]} is better."
            if not is_allowed:
                fix = f"Write --{flag} {trait}={-number:g} or, if you intend it, add --against-better."
                raise DataError(problem, fix=fix)
            notes.append(warning("weight_against_direction", problem))


def _numbers(texts: dict[str, str], noun: str, read: Reader) -> dict[str, float]:
    numbers: dict[str, float] = {}
    for given, text in texts.items():
        (trait,) = chosen_traits([given.strip()], (), read)
        if trait in numbers:
            raise UsageError(f"{trait} has two {noun}s.", fix="Give it one.")
        numbers[trait] = _number(text, f"The {noun} of {given}")
    return numbers


def _number(text: str, subject: str) -> float:
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        number = math.nan
    if not abs(number) < 1e100:
        raise UsageError(f"{subject} is {text!r}.", fix="Write a number, such as 2 or -0.5.")
    return number


def _levels(texts: tuple[str, ...], read: Reader) -> list[Level]:
    levels: list[Level] = []
    for text in texts:
        if not (match := LEVEL.fullmatch(text.strip())) or re.search(r"[<>≥≤].*(,|;|\band\b).*[<>≥≤]", text):
            fix = 'Write one level for each --require, in quotes: --require "dm>=28" --require "yield>=105%"'
            raise UsageError(f"--require {text!r} is not a culling level.", fix=fix)
        (trait,) = chosen_traits([match["trait"]], (), read)
        sign, number = 1.0 if set(match["way"]) & set(">≥") else -1.0, match["number"]
        level = Level(
            trait,
            sign,
            _number(number, f"The level of {trait}"),
            bool(match["share"]),
            bool(match["of_checks"]),
        )
        if level.is_share and level.number <= 0:
            raise UsageError(f"{level} is not a share of the checks.", fix="100% is the mean of the checks.")
        for other in levels:
            is_opposite = (other.trait, other.is_share, other.sign) == (trait, level.is_share, -sign)
            if is_opposite and sign * level.number >= sign * other.number:
                raise UsageError(f"No value meets both {other} and {level}.", fix="Relax one of them.")
        levels.append(level)
    return list(dict.fromkeys(levels))
