import pytest

from warehouse.analytics.shared.trials.formula import parse_formula
from warehouse.errors import UsageError


@pytest.mark.parametrize(
    ("typed", "expanded"),
    [
        ("y~1+( 1 | accession )", "y ~ (1|accession)"),
        ("y ~ a*b + (1|c/d/e)", "y ~ a + b + a:b + (1|c) + (1|c:d) + (1|c:d:e)"),
        ("y ~ a/b + b:a + (1|c:d) + (1|d:c)", "y ~ a + a:b + (1|c:d)"),
        ("y ~ a - 1 + (1|c)", "y ~ 0 + a + (1|c)"),
        ("y ~ 0 + as.factor(a.b) + `plant count` + (1|c)", "y ~ 0 + factor(a.b) + `plant count` + (1|c)"),
    ],
)
def test_formulas_expand_as_in_r(typed, expanded):
    formula = parse_formula(typed)
    assert {frozenset(term) for term in formula.fixed} == {
        frozenset(t) for t in parse_formula(expanded).fixed
    }
    assert (formula.random, formula.has_intercept) == (parse_formula(expanded).random, "0 +" not in expanded)
    assert parse_formula(str(formula)) == formula


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "y",
        "y ~",
        "exp(y) ~ a",
        "y ~ (0|accession)",
        "y ~ fa(year|accession)",
        "y ~ fa(year|accession, 0)",
        "y ~ us(year)",
        "y ~ (1|G(trial))",
        "y ~ (1|G(accession):trial)",
        "y ~ (1|trial:G(accession))",
        "y ~ G(accession)",
        "y ~ (1|a",
        "y ~ a +",
        "y ~ a b",
        "y ~ a - b",
        "y ~ I(a^2)",
        "y ~ a*b/c",
    ],
)
def test_what_cannot_be_fitted_is_refused(typed):
    with pytest.raises(UsageError, match="The formula"):
        parse_formula(typed)
