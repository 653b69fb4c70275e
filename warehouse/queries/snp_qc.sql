-- One row per dataset and variant, with its statistics and the first filter that it fails.
-- drop_reason: biallelic, not_snp, filter, unmapped, reproducibility, mean_depth, imputation_r2, hwe, call_rate or maf; null if kept.
create or replace view snp_qc as
with mapped as (
    select dataset, chrom, true as is_mapped
    from stored.chromosomes
    where filter_mapped_only()
)

select
    variants.*,
    -- call_rate and maf come last: analyses apply those two again, among their own accessions.
    case
        when filter_biallelic() and n_alleles != 2 then 'biallelic'
        -- A marker whose file does not name its alleles has A and B, or names such as <REF> and <ALT>, and passes.
        when
            filter_snps_only()
            and not (is_snp or ref like '<%>' or coalesce(alt in ('<ALT>', 'B') or (ref = 'B' and alt = 'A'), false))
            then 'not_snp'
        when filter_pass_only() and upper(variants.filter) != 'PASS' then 'filter'
        when filter_mapped_only() and (pos is null or is_mapped is null) then 'unmapped'
        when reproducibility < filter_min_reproducibility() then 'reproducibility'
        when mean_depth < filter_min_mean_depth() then 'mean_depth'
        when imputation_r2 < filter_min_imputation_r2() then 'imputation_r2'
        when hwe_p < filter_min_hwe_p() then 'hwe'
        when call_rate < filter_min_call_rate() then 'call_rate'
        when coalesce(maf, 0) < filter_min_maf() then 'maf'
    end as drop_reason
from main.variants
left join mapped using (dataset, chrom);
