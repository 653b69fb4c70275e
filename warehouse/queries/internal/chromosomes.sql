-- One row per dataset and sequence that is a chromosome, not a scaffold or bin, as chromosomes.py decides.
create or replace view stored.chromosomes as
with sequences as (
    select
        datasets.dataset, variants.chrom, count(*) as n,
        not regexp_full_match(
            variants.chrom,
            '(?i)(.*ch(r|rom|romosome)?|s)?[_-]?(0+|u|un|unk|unknown|unplaced|unmapped|unanchored|na)'
        ) as is_placed,
        is_placed and not regexp_full_match(
            variants.chrom,
            '(?i).*(scaf|contig|random|unplaced|unloc|chrun).*|(n[wt]_|ctg|[up]?tig|un[_.\d]).*'
        ) as is_named
    from stored.variants
    inner join stored.current_datasets as datasets using (load_id)
    where variants.pos is not null
    group by datasets.dataset, variants.chrom
),

weighed as (
    select
        *,
        n >= 0.01 * sum(n) over per_dataset as is_large,
        sum(n * is_named::integer) over per_dataset >= 0.25 * sum(n) over per_dataset as is_mostly_named,
        sum(is_named::integer) over per_dataset > 60 as are_many
    from sequences
    window per_dataset as (partition by dataset)
)

select dataset, chrom
from weighed
where case when is_mostly_named then is_named and (is_large or not are_many) else is_placed and is_large end;
