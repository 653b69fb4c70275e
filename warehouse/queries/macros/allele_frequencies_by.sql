-- Allele frequencies in groups of your own. Name a view or CTE that has the column `accession`; its other columns
-- define the groups, and follow `alt` in the result. Each accession counts once in a group, with its sample in use.
-- Example: with sets as (select accession, n_plots > 4 as is_tested from accessions) from allele_frequencies_by('sets')
-- is_tested: The columns of the view or CTE, except `accession`.
-- n_called: Number of the group's accessions with a call.
-- alt_count: Number of non-REF alleles in their calls.
-- allele_count: Number of alleles in their calls.
-- alt_frequency: alt_count / allele_count; null if there is no call.
create or replace macro allele_frequencies_by(members, variants := null) as table
with _members as materialized (
    select distinct * from query_table(members)
),

_counts as (
    select
        calls.dataset, calls.variant_id, _members.* exclude (accession),
        count(calls.dosage) as n_called,
        coalesce(sum(calls.dosage), 0)::bigint as alt_count,
        coalesce(sum(calls.ploidy) filter (calls.dosage is not null), 0)::bigint as allele_count
    from stored.used_calls(variants, (select coalesce(list(m.accession), []) from _members as m)) as calls
    inner join _members on calls.accession = _members.accession
    group by all
)

select
    _counts.dataset, v.variant, v.chrom, v.pos, v.ref, v.alt, _counts.* exclude (dataset, variant_id),
    _counts.alt_count / nullif(_counts.allele_count, 0) as alt_frequency
from _counts
inner join stored.variants as v on _counts.variant_id = v.variant_id
order by v.variant_id, 7;
