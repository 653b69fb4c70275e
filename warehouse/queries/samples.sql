-- One row per dataset and sample, with its quality over all variants.
-- call_rate: Share of calls that are neither missing nor masked.
-- heterozygosity: Share of those calls that have both REF and an ALT allele; null for dominant markers.
-- is_used: Whether analyses use this sample for its accession: the one with the most calls, unless the other samples outvote it.
-- ploidy: Highest ploidy among the sample's calls.
-- mean_depth: Total read depth before masking, divided by the number of variants.
create or replace view samples as
with outvoted as (
    -- A sample is outvoted if it is discordant with most of its accession's samples, itself included.
    -- Two other samples must agree, because failed samples are discordant with everything.
    select dataset, sample
    from (
        select
            dataset, unnest([sample_1, sample_2]) as sample, is_discordant,
            bool_or(n_compared >= 10 and not is_discordant) over (partition by dataset, accession) as some_agree
        from main.sample_pairs
    )
    where some_agree
    group by dataset, sample
    having 2 * count_if(is_discordant) > count(*) + 1
)
select
    samples.dataset,
    samples.sample,
    samples.accession,
    counts.n_called / samples.n_variants as call_rate,
    case
        when kinds.is_dominant is not true then counts.n_heterozygous / nullif(counts.n_called, 0)
    end as heterozygosity,
    counts.mean_depth,
    counts.n_called,
    counts.n_masked,
    counts.ploidy,
    row_number() over (
        partition by samples.dataset, samples.accession
        order by samples.is_excluded, outvoted.sample is not null, counts.n_called desc, samples.sample
    ) = 1 and not samples.is_excluded as is_used,
    samples.slot,
    samples.is_excluded
from stored.named_samples as samples
inner join stored.sample_counts as counts using (load_id, slot)
left join stored.dataset_details as kinds using (load_id)
left join outvoted on samples.dataset = outvoted.dataset and samples.sample = outvoted.sample;
