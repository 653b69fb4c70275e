"""The scale of stored estimates, which is not the trait's if a formula has log(y) or sqrt(y)."""

from collections.abc import Iterable

from warehouse.analytics.shared.trials.formula import parse_responses


def transform_of(trait: str, formulas: Iterable[str | None]) -> str | None:
    """Return the trait's transformation in the first of a result's stored formulas, if it has one."""
    if (formula := next(filter(None, formulas), None)) is None:
        return None
    responses = parse_responses(formula)
    named = (response for response in responses if response.name == trait)
    return next(named, responses[0]).transform or None


def unit_on_scale(unit: str | None, transform: str | None) -> str | None:
    """Return the unit of the estimates, such as log(t/ha)."""
    if not transform:
        return unit
    return f"{transform}({unit})" if unit else f"on the {transform} scale"
