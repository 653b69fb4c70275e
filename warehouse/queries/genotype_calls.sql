-- One row per dataset, variant and sample that is not excluded. Filter by variant, variant_id, position or sample for speed.
-- dosage: Number of non-REF alleles; null if the call is missing or masked.
-- ploidy: Number of alleles in the call; null if it is missing.
-- dp: Read depth, capped at 65534.
-- gq: Genotype quality, rounded down and capped at 254.
-- ds: Imputed dosage, to three decimals; null if absent or masked.
-- alleles: At multi-allelic sites, the call's allele numbers, such as 1/2; 0 is REF.
-- is_masked: Whether `min_dp` or `min_gq` masks the call.
create or replace macro stored.byte_at(bits, place) as  -- read bit by bit, because DuckDB 1.1 cannot slice a BLOB
128 * get_bit(bits, 8 * place) + 64 * get_bit(bits, 8 * place + 1)
+ 32 * get_bit(bits, 8 * place + 2) + 16 * get_bit(bits, 8 * place + 3)
+ 8 * get_bit(bits, 8 * place + 4) + 4 * get_bit(bits, 8 * place + 5)
+ 2 * get_bit(bits, 8 * place + 6) + get_bit(bits, 8 * place + 7);

create or replace view genotype_calls as
with packed as (
    -- Casting before the join with samples casts once per variant, not once per call.
    select
        variants.load_id, variant_id, variants.variant, variants.chrom, variants.pos,
        genotypes.ploidy, genotypes.width, genotypes.calls::bit as bits, genotypes.alleles,
        genotypes.ploidies::bit as ploidies, genotypes.dp::bit as dp, genotypes.gq::bit as gq,
        genotypes.ds::bit as ds
    from stored.genotypes
    inner join stored.variants using (variant_id)
),

kept_samples as (
    select
        load_id, dataset, sample, accession, slot::integer as slot,
        (n_samples + slot)::integer as low  -- where dp and ds have the sample's low byte
    from stored.named_samples
    where not is_excluded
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
            else nullif(stored.byte_at(bits, slot), 255)
        end as called,
        coalesce(stored.byte_at(ploidies, slot), ploidy::integer) as call_ploidy,
        nullif(256 * stored.byte_at(dp, slot) + stored.byte_at(dp, low), 65535) as depth,
        nullif(stored.byte_at(gq, slot), 255) as quality,
        nullif(256 * stored.byte_at(ds, slot) + stored.byte_at(ds, low), 65535) / 1000 as imputed,
        alleles[slot + 1] as call_alleles
    from packed
    inner join kept_samples using (load_id)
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
