-- One row per dataset, variant and sample that is not excluded.
-- dosage: Number of non-REF alleles; null if the call is missing or masked.
-- ploidy: Number of alleles in the call; null if it is missing.
-- dp: Read depth, capped at 65534.
-- gq: Genotype quality, rounded down and capped at 254.
-- ds: Imputed dosage, to three decimals; null if absent or masked.
-- alleles: At multi-allelic sites, the call's allele numbers, such as 1/2; 0 is REF.
-- is_masked: Whether `min_dp` or `min_gq` masks the call.
-- gt: The call as in a VCF: 1|0 if it is heterozygous and phased, else with sorted alleles, as 0/1; null if missing or masked.
-- is_phased: Whether the order of a heterozygous call's alleles is known; false for any other call.
-- phase_set: The phase set (PS) within which a phased call's order holds; null if that is the whole chromosome.
create or replace macro stored.byte_at(bits, place) as  -- read bit by bit, because DuckDB 1.1 cannot slice a BLOB
128 * get_bit(bits, 8 * place) + 64 * get_bit(bits, 8 * place + 1)
+ 32 * get_bit(bits, 8 * place + 2) + 16 * get_bit(bits, 8 * place + 3)
+ 8 * get_bit(bits, 8 * place + 4) + 4 * get_bit(bits, 8 * place + 5)
+ 2 * get_bit(bits, 8 * place + 6) + get_bit(bits, 8 * place + 7);

create or replace macro stored.phase_at(bits, slot, step, n_haplotypes) as
get_bit(bits, slot) + 2 * get_bit(bits, slot + step)
+ case when n_haplotypes > 2 then 4 * get_bit(bits, slot + 2 * step) else 0 end
+ case when n_haplotypes > 3 then 8 * get_bit(bits, slot + 3 * step) else 0 end
+ case when n_haplotypes > 4 then 16 * get_bit(bits, slot + 4 * step) else 0 end
+ case when n_haplotypes > 5 then 32 * get_bit(bits, slot + 5 * step) else 0 end
+ case when n_haplotypes > 6 then 64 * get_bit(bits, slot + 6 * step) else 0 end
+ case when n_haplotypes > 7 then 128 * get_bit(bits, slot + 7 * step) else 0 end;

-- The calls of some rows of `stored.variants` and of `stored.named_samples`, each given by the name of a CTE.
-- DuckDB moves no join below the unpacking, so whatever can choose those rows must do it beforehand.
create or replace macro stored.unpack_calls(variant_rows, sample_rows) as table
with packed as (
    -- Casting before the join with samples casts once per variant, not once per call.
    select
        variants.load_id, variant_id, variants.variant, variants.chrom, variants.pos,
        genotypes.ploidy, genotypes.width, genotypes.calls::bit as bits, genotypes.alleles,
        genotypes.ploidies::bit as ploidies, genotypes.dp::bit as dp, genotypes.gq::bit as gq,
        genotypes.ds::bit as ds, phases.phase::bit as phase, phases.phase_sets::bit as phase_sets,
        octet_length(phases.phase) as phase_bytes, phases.alleles as ordered_alleles
    from stored.genotypes
    inner join (from query_table(variant_rows)) as variants using (variant_id)
    left join stored.phases using (variant_id)
),

kept_samples as (
    select
        load_id, dataset, sample, accession, slot::integer as slot,
        (n_samples + slot)::integer as low,  -- where dp and ds have the sample's low byte
        n_samples::integer as n, ((n_samples + 7) // 8 * 8)::integer as bits_per_haplotype
    from query_table(sample_rows)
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
        alleles[slot + 1] as call_alleles,
        ordered_alleles[slot + 1] as call_ordered_alleles,
        -- A bit for each haplotype that has an ALT allele. The second of two may be implied by the first.
        case
            when phase is null then 0
            when 8 * phase_bytes = bits_per_haplotype then case called when 1 then 2 - get_bit(phase, slot) else 0 end
            else stored.phase_at(phase, slot, bits_per_haplotype, 8 * phase_bytes // bits_per_haplotype)
        end as call_phase,
        case when phase_sets is not null then nullif(
            16777216 * stored.byte_at(phase_sets, slot) + 65536 * stored.byte_at(phase_sets, n + slot)
            + 256 * stored.byte_at(phase_sets, 2 * n + slot) + stored.byte_at(phase_sets, 3 * n + slot),
            2147483647
        ) end as call_phase_set
    from packed
    inner join kept_samples using (load_id)
    -- This tells the planner how few loads there are, and so how many calls. Otherwise it would hash them all.
    inner join (select load_id from stored.datasets) as loads using (load_id)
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
    variant_id,
    case
        when called is null or is_low then null
        when call_alleles is not null then coalesce(call_ordered_alleles, call_alleles)
        when call_ploidy = 2 then case  -- several times faster than building the text
            when called = 0 then '0/0' when called = 2 then '1/1'
            when call_phase = 1 then '1|0' when call_phase = 2 then '0|1' else '0/1'
        end
        when call_phase > 0 then rtrim(replace(replace(
            reverse(lpad(bin(call_phase), call_ploidy, '0')), '0', '0|'), '1', '1|'), '|')
        else rtrim(repeat('0/', call_ploidy - called) || repeat('1/', called), '/')
    end as gt,
    called is not null and not is_low and call_phase > 0 as is_phased,
    case when is_phased then call_phase_set end as phase_set
from masked;

create or replace view genotype_calls as
with all_variants as (from stored.variants), all_samples as (from stored.named_samples),

unpacked as (
    select * from stored.unpack_calls('all_variants', 'all_samples')
),

-- These columns come from above the unpacking, so DuckDB 2 can join on them first. It then passes the ids of
-- the variants down to the file of calls. DuckDB 1 passes only their range, and would lose its literal filters.
named as (
    select unpacked.* replace (
        datasets.dataset as dataset, variants.variant as variant, variants.chrom as chrom, variants.pos as pos
    )
    from unpacked
    inner join stored.variants on unpacked.variant_id = variants.variant_id
    inner join stored.datasets on variants.load_id = datasets.load_id
)

select * from query_table(case when version() like 'v1.%' then 'unpacked' else 'named' end);
