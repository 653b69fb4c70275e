-- The rows of `genotype_calls` within a gene, named by its id or symbol, and `flank` bases on either side.
-- A dataset is left out if it names another assembly than the gene models do.
-- Example: from gene_calls('Manes.16G007900', flank := 2000)
create or replace macro gene_calls(gene_name, flank := 0) as table
with _gene as (
    select gene_name as _name, flank as _flank
),

_named as (
    select stored.required(
        list(g), 'There is no gene ' || (select _name from _gene) || '. The view genes lists them.'
    ) as genes
    from (select f.gene as id, f.symbol, f.chrom, f.start_pos, f.end_pos, f.assembly from main.genes as f) as g
    inner join _gene on lower(_name) in (lower(g.id), lower(g.symbol))
),

_regions as (
    select c.load_id, c.name, g.start_pos - _flank as first_pos, g.end_pos + _flank as last_pos
    from (select unnest(genes, recursive := true) from _named) as g
    cross join _gene
    inner join stored.chromosome_names() as c on c.key = stored.chromosome_key(g.chrom)
    where stored.may_be_one_assembly(c.assembly, g.assembly)
    qualify c.name = g.chrom or count(*) over (partition by c.load_id, g.id, g.assembly) = 1
),

_variants as (
    select * from stored.variants as v
    where v.variant_id in (
        select within.variant_id
        from stored.variants as within
        inner join _regions as r
            on within.load_id = r.load_id and within.chrom = r.name and within.pos between r.first_pos and r.last_pos
    )
),

_samples as (
    select * from stored.named_samples
)

select * from stored.unpack_calls('_variants', '_samples');
