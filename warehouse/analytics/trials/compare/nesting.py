"""Decides whether one model's covariance is a special case of another's. Where in doubt, it is not."""

from warehouse.analytics.shared.trials.formula import TRAIT, Formula, Random, Variable
from warehouse.analytics.shared.trials.residual import Errors


def has_nested_terms(small: Formula, large: Formula) -> bool:
    """Each term of the smaller model must be a special case of a term of the larger."""
    held: dict[Random, list[Random]] = {}
    for term in small.all_random:
        holders = [other for other in large.all_random if _is_special_case(term, other)]
        if not holders:
            return False
        holder = term if term in holders else min(holders, key=lambda other: len(held.get(other, ())))
        held.setdefault(holder, []).append(term)
    return all(_holds_sum(holder, terms) for holder, terms in held.items())


def _holds_sum(holder: Random, terms: list[Random]) -> bool:
    if len(terms) == 1 or holder.structure == "us" or not any(term.over for term in terms):
        return True
    if holder.structure == "fa":  # a main effect or cs() takes up one factor
        return sum(_n_factors(term, holder) for term in terms) <= holder.rank
    return not holder.structure and holder.is_correlated


def _n_factors(term: Random, holder: Random) -> int:
    is_independent = term.structure == "diag" or set(term.group) != set(holder.group)
    return 0 if is_independent else term.rank or 1


def _is_special_case(term: Random, other: Random) -> bool:
    if term == other or term.relationship != other.relationship:
        return term == other
    has_same_group = set(term.group) == set(other.group)
    if not other.structure:
        has_effects = set(term.over) <= set(other.over) and term.has_intercept <= other.has_intercept
        is_single = len(term.over) + term.has_intercept == 1
        keeps_correlations = other.is_correlated or not term.is_correlated or is_single
        return has_same_group and not term.structure and has_effects and keeps_correlations
    if not term.over:  # an interaction with the factor, or a main effect
        is_main = has_same_group and other.structure != "diag"
        return is_main or set(term.group) == {*other.group, *other.over}
    if not (term.structure and has_same_group and set(term.over) == set(other.over)):
        return False
    order = ("diag", "cs", "fa", "us")
    return (order.index(term.structure), term.rank) <= (order.index(other.structure), other.rank)


def has_nested_errors(small: Errors, large: Errors) -> bool:
    if small.known != large.known or not large.is_estimated:
        return small == large
    if small.correlates_traits > large.correlates_traits or not set(small.axes) <= set(large.axes):
        return False
    if not set(small.by) <= ({Variable(TRAIT)} if large.correlates_traits else set(large.by)):
        return False
    if not small.has_nugget:
        return True
    has_separate_nuggets = bool(small.by) and not small.is_nugget_shared
    return large.has_nugget and not (has_separate_nuggets and large.is_nugget_shared)
