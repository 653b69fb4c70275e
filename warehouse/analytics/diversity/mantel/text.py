"""Summary and methods text for Mantel tests."""

from warehouse.analytics.shared.text import Methods, Run, Tables, shown

MANTEL = "Mantel N (1967) Cancer Research 27:209-220."


def summary(tables: Tables) -> str:
    tests = tables("mantel_tests").sort("distance_1", "distance_2")
    method, permutations = tests["method"][0], tests["permutations"][0]
    rows = shown(tests, "distance_1", "distance_2", "n_accessions", "r", "p_value")
    return (
        f"Mantel tests ({method.title()}; one-sided p from {permutations:,} permutations):\n{rows}\n\n"
        "They are in the view mantel_tests."
    )


def methods(run: Run, tables: Tables) -> Methods:
    options = run.options
    text = (
        f"Distance matrices ({', '.join(sorted(options['distance']))}) were compared by Mantel (1967) tests "
        f"of {options['method'].title()}'s correlation, each on the accessions in both matrices. One-sided "
        f"p-values came from {options['permutations']:,} permutations of the accessions (seed "
        f"{options['seed']}), made by crossing random orders of one matrix with random orders of the other."
    )
    return text, [MANTEL]


def changes(before: Tables, after: Tables) -> list[str]:
    both = before("mantel_tests").join(after("mantel_tests"), ["distance_1", "distance_2"])
    rows = both.select("distance_1", "distance_2", "r", "r_right").drop_nulls().rows()
    return [f"r of {a} and {b} went from {old:.3f} to {new:.3f}." for a, b, old, new in sorted(rows)]
