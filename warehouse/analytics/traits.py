"""Finds the traits and covariates that a user names."""

from collections.abc import Iterable

from warehouse.errors import DataError, suggestion
from warehouse.schema.analysis import Read, Reader


def chosen_traits(names: Iterable[str], spared: Iterable[str], read: Reader) -> list[str]:
    """Return the named traits as they are stored or, without names, all numeric ones but the `spared`."""
    if found := [_find_trait(name, read) for name in names]:
        return list(dict.fromkeys(found))
    numeric = _numeric_traits(read)
    left_out = {_match(name, numeric) for name in spared}
    if not (found := [trait for trait in numeric if trait not in left_out]):
        raise DataError("There is no numeric trait to analyse.", fix="Load some: warehouse load FILE.csv")
    return found


def find_variable(name: str, read: Reader, others: Iterable[str] = ()) -> tuple[str, str]:
    """Return whether a covariate's name means a `trait` or an `attribute`, and its stored spelling."""
    traits, attributes = _numeric_traits(read), _attributes(read)
    for kind, known in (("trait", traits), ("attribute", attributes)):
        if found := _match(name, known):
            return kind, found
    fix = suggestion(name, [*others, *traits, *attributes], "names that can be used")
    raise DataError(f"There is no column, numeric trait or attribute {name!r}.", fix=fix)


def _find_trait(name: str, read: Reader) -> str:
    traits = read(Read("traits"))
    by_id = traits.filter(ontology_id=name.rpartition("|")[2])["trait"]
    found = _match(name, traits["trait"].to_list()) or (by_id[0] if len(by_id) else None)
    if found is None and _match(name, _attributes(read)):
        raise DataError(
            f"{name} was loaded as an attribute, not a trait: it is constant in each trial, text or an id.",
            fix=f"If it is a trait that varies, load the file again with --numeric {name}.",
        )
    if found is None:
        raise DataError(f"There is no trait {name!r}.", fix=suggestion(name, traits["trait"], "traits"))
    if found not in _numeric_traits(read):
        raise DataError(f"{found} is categorical.", fix="Choose a numeric trait.")
    return found


def _numeric_traits(read: Reader) -> list[str]:
    return list(read(Read("traits")).filter(type="numeric")["trait"])


def _attributes(read: Reader) -> list[str]:
    return list(read(Read("attributes"))["attribute"])


def _match(name: str, known: list[str]) -> str | None:
    """Return the known name that is spelt so, or the only one that is but for letter case."""
    alike = [name] if name in known else [item for item in known if item.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None
