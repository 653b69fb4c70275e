"""The scale of stored estimates, which is not the trait's if a formula has log(y) or sqrt(y)."""

from warehouse.analytics.shared.trials.formula import Formula


def transform_of(trait: str, formula: Formula | None) -> str | None:
    """Return the trait's transformation in a formula, if it has one."""
    if formula is None:
        return None
    named = (response for response in formula.responses if response.name == trait)
    return next(named, formula.responses[0]).transform or None


def unit_on_scale(unit: str | None, transform: str | None) -> str | None:
    """Return the unit of the estimates, such as log(t/ha)."""
    if not transform:
        return unit
    return f"{transform}({unit})" if unit else f"on the {transform} scale"
