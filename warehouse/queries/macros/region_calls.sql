-- The rows of `genotype_calls` between two positions, both included. 1, chr1 and Chromosome01 are one chromosome.
-- Example: from region_calls('16', 1500000, 1700000)
create or replace macro region_calls(chromosome, start_pos, end_pos) as table
with _region as (
    select start_pos as _first, end_pos as _last
),

_chromosomes as (
    select * from stored.chromosomes_named(chromosome::varchar)
),

_variants as (
    select * from stored.variants as v
    semi join _chromosomes as c on v.load_id = c.load_id and v.chrom = c.name
    where v.pos between (select _first from _region) and (select _last from _region)
),

_samples as (
    select * from stored.named_samples
)

select * from stored.unpack_calls('_variants', '_samples');
