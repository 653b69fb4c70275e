from warehouse.commands import refresh, study_outcomes
from warehouse.notes import Headline


def test_a_long_refresh_starts_with_its_failures_and_the_headlines_of_each_analysis():
    changes = ["a detail", Headline("a headline")]
    done = [
        refresh.Refreshed(f"blup t{n}", "recomputed", 2, 1, ["a reason"], changes, "blup") for n in range(20)
    ]
    done += [refresh.Refreshed("gwas t0", "recomputed", 2, 1, [], changes, "gwas")]
    done += [refresh.Refreshed("pca", "failed", 1, 1, [], ["an error"], "pca")]
    digest, details = refresh.describe(done).split("\n\n")
    assert len(digest.splitlines()) == 10 and "a detail" not in digest
    assert all(fact in digest for fact in ("21", "a reason", "pca", "gwas t0", "blup t0"))
    assert details.count("a detail") == 21


def test_a_study_starts_with_its_failures():
    done = [study_outcomes.Outcome("blup", f"n{n}", "skipped", "word " * 90) for n in range(20)]
    done += [study_outcomes.Outcome("pca", "default", "failed", "an error")]
    lines = study_outcomes.describe(done).split("\n\n")[0].splitlines()
    assert len(lines) == 10 and "an error" in lines[1] and max(map(len, lines)) <= 160
