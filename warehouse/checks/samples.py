"""Checks each sample against the others of its dataset, and against those of its accession."""

from collections.abc import Iterator

from warehouse.checks import Finding
from warehouse.store.catalog import Connection

SOURCES = """(
    select dataset, is_dominant, source from datasets inner join stored.loads using (load_id)
    where kind != 'imputation'
)"""
MIN_SAMPLES = 10  # to estimate the typical heterozygosity of a dataset
MIN_CALLS = 20
MAX_MIXED_FRACTION = 0.05  # more heterozygous samples form a group, such as hybrids among inbreds


def poor_samples(connection: Connection) -> Iterator[Finding]:
    rows = connection.execute(
        f"""
        with usual as (
            select dataset, count(*) as n, median(call_rate) as usual_rate,
                median(heterozygosity) as usual_share, 1.4826 * mad(heterozygosity) as spread
            from samples where not is_excluded group by dataset
        )
        select dataset, sample, source, is_used, call_rate, usual_rate, heterozygosity, usual_share,
            call_rate < 0.5 or call_rate < least(0.8, usual_rate - 0.1) as is_sparse,
            not is_dominant and n >= {MIN_SAMPLES} and n_called >= {MIN_CALLS}
                and heterozygosity > usual_share + greatest(4 * spread, 0.1) as is_mixed,
            count_if(is_mixed) over (partition by dataset) > greatest(3, {MAX_MIXED_FRACTION} * n) as is_group
        from samples inner join usual using (dataset) inner join {SOURCES} using (dataset)
        where not is_excluded and (is_sparse or is_mixed)
        order by is_used and (is_sparse or not is_group) desc, is_mixed desc,
            if(is_mixed, -heterozygosity, call_rate), dataset, sample
        """
    ).fetchall()
    fix = "Check the sample for poor or mixed DNA. To leave it out: `warehouse exclude --sample NAME`."
    for dataset, sample, source, is_used, rate, usual_rate, share, usual_share, *flags in rows:
        is_sparse, is_mixed, is_group = flags
        faults = [f"a call rate of {rate:.2f} (median {usual_rate:.2f})"] if is_sparse else []
        faults += [f"a heterozygosity of {share:.2f} (median {usual_share:.2f})"] if is_mixed else []
        problem = f"sample {sample!r} of {dataset} has {' and '.join(faults)}"
        problem += "; many samples do, so they may be hybrids" if is_mixed and is_group else ""
        problem += "" if is_used else "; analyses use another sample of its accession"
        is_serious = is_used and (is_sparse or not is_group)
        yield Finding(sample, problem, source, None, fix, "warning" if is_serious else "note")


def discordant(connection: Connection) -> Iterator[Finding]:
    rows = connection.execute(
        f"""
        with kept as (select dataset, sample, is_used from samples where not is_excluded)
        select pairs.dataset, accession, sample_1, sample_2, n_compared, concordance, source,
            case when one.is_used then sample_1 when other.is_used then sample_2 end
        from sample_pairs as pairs
        inner join {SOURCES} using (dataset)
        inner join kept as one on one.dataset = pairs.dataset and one.sample = sample_1
        inner join kept as other on other.dataset = pairs.dataset and other.sample = sample_2
        where is_discordant order by concordance, pairs.dataset, sample_1, sample_2
        """
    ).fetchall()
    fix = "A label or a synonym may be wrong. Exclude the wrong sample with `warehouse exclude --sample`."
    for dataset, accession, one, other, n, concordance, source, used in rows:
        problem = f"samples {one!r} and {other!r} of {accession!r} in {dataset} agree in "
        problem += f"{concordance:.1%} of {n:,} calls"
        yield Finding(accession, problem + (f"; analyses use {used!r}" if used else ""), source, None, fix)
