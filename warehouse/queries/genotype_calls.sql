-- One row per dataset, variant and sample. Filter by variant, variant_id, position or sample for speed.
-- dosage: Number of non-REF alleles; null if the call is missing or masked.
-- ploidy: Number of alleles in the call; null if it is missing.
-- dp: Read depth, capped at 65534.
-- gq: Genotype quality, rounded down and capped at 254.
-- ds: Imputed dosage, to three decimals; null if absent or masked.
-- alleles: At multi-allelic sites, the call's allele numbers, such as 1/2; 0 is REF.
-- is_masked: Whether `min_dp` or `min_gq` masks the call.
create or replace view genotype_calls as
with packed as (
    -- Casting before the join with samples casts once per variant, not once per call.
    select
        variants.load_id, variant_id, variants.variant, variants.chrom, variants.pos,
        genotypes.ploidy, genotypes.width, genotypes.calls::bit as bits, genotypes.ploidies,
        genotypes.dp, genotypes.gq, genotypes.ds, genotypes.alleles
    from stored.genotypes
    inner join stored.variants using (variant_id)
),

named_samples as (
    select load_id, datasets.dataset, samples.sample, samples.accession, samples.slot::integer as slot
    from stored.samples
    inner join main.datasets using (load_id)
),

unpacked as (
    select
        dataset, variant, sample, accession, chrom, pos, variant_id,
        case width
            when 2 then nullif(2 * get_bit(bits, 2 * slot) + get_bit(bits, 2 * slot + 1), 3)
            when 4 then nullif(
                8 * get_bit(bits, 4 * slot) + 4 * get_bit(bits, 4 * slot + 1)
                + 2 * get_bit(bits, 4 * slot + 2) + get_bit(bits, 4 * slot + 3), 15
            )
            else nullif(('0x' || hex((bits::blob)[slot + 1:slot + 1]))::integer, 255)
        end as called,
        coalesce(('0x' || hex(ploidies[slot + 1:slot + 1]))::integer, ploidy::integer) as call_ploidy,
        nullif(('0x' || hex(dp[2 * slot + 1:2 * slot + 2]))::integer, 65535) as depth,
        nullif(('0x' || hex(gq[slot + 1:slot + 1]))::integer, 255) as quality,
        nullif(('0x' || hex(ds[2 * slot + 1:2 * slot + 2]))::integer, 65535) / 1000 as imputed,
        alleles[slot + 1] as call_alleles
    from packed
    inner join named_samples using (load_id)
),

masked as (
    select
        *,
        (filter_min_dp() > 0 and coalesce(depth < filter_min_dp(), false))
        or (filter_min_gq() > 0 and coalesce(quality < filter_min_gq(), false)) as is_low
    from unpacked
)

select
    dataset, variant, sample, accession,
    case when not is_low then called end as dosage,
    chrom, pos,
    case when called is not null then call_ploidy end as ploidy,
    depth as dp,
    quality as gq,
    case when not is_low then imputed end as ds,
    case when called is not null and not is_low then call_alleles end as alleles,
    is_low and called is not null as is_masked,
    variant_id
from masked;
