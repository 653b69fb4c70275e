-- One row per dataset and variant, before filtering. Statistics are over the samples that are not excluded,
-- after masking calls.
-- maf: Frequency of the rarer of REF and ALT; several ALT alleles count as one.
-- call_rate: Share of calls that are neither missing nor masked.
-- heterozygosity: Share of those calls that have both REF and an ALT allele; null for dominant markers.
-- alt_frequency: Frequency of the non-REF alleles. It and maf come from DS if the calls are rounded from DS.
-- is_multiallelic: Whether there are several ALT alleles.
-- imputation_r2: AR2, or DR2 where there is no AR2.
-- mean_depth: Total read depth before masking, divided by the number of samples.
create or replace view variants as
with datasets as (
    select load_id, dataset, count(*) filter (not is_excluded) as n_samples
    from stored.named_samples
    group by load_id, dataset
),

counts as (
    select
        variant_counts.*,
        kinds.is_dominant,
        coalesce(case when kinds.has_rounded_calls then alt_dosage end, alt_count) as alt_copies
    from stored.variant_counts
    left join stored.dataset_details as kinds using (load_id)
)

select
    datasets.dataset,
    variants.variant,
    variants.chrom,
    variants.pos,
    variants.ref,
    variants.alt,
    least(counts.alt_copies, counts.allele_count - counts.alt_copies) / nullif(counts.allele_count, 0) as maf,
    counts.n_called / datasets.n_samples as call_rate,
    counts.alt_copies / nullif(counts.allele_count, 0) as alt_frequency,
    case
        when counts.is_dominant is not true then counts.n_heterozygous / nullif(counts.n_called, 0)
    end as heterozygosity,
    counts.hwe_p,
    counts.mean_depth,
    coalesce(variants.ar2, variants.dr2) as imputation_r2,
    variants.ar2,
    variants.dr2,
    counts.n_called,
    counts.n_masked,
    variants.n_alleles,
    variants.n_alleles > 2 as is_multiallelic,
    variants.is_snp,
    variants.is_indel,
    variants.quality,
    variants.filter,
    variants.variant_id,
    details.reproducibility,
    details.n_alignments
from stored.variants
inner join counts using (load_id, variant_id)
inner join datasets using (load_id)
left join stored.variant_details as details using (load_id, variant_id);
