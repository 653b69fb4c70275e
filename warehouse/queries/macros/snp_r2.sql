-- Linkage disequilibrium of two variants in each dataset that has both: the correlation of their dosages, over the
-- samples in use that have both calls. `accessions` is a list that limits them.
-- Example: from snp_r2('S16_1613987', 'S16_1700000')
-- n_accessions: Number of accessions with both calls.
-- r: Correlation of the two counts of ALT alleles; null if either does not vary.
-- r2: Its square, as `plink --r2` gives it.
create or replace macro snp_r2(variant_1, variant_2, accessions := null) as table
with _snps as (
    select variant_1 as _one, variant_2 as _other
),

_datasets as (
    select unnest(stored.required(
        list(both_variants.dataset),
        (select 'No dataset has both ' || _one || ' and ' || _other from _snps) || '. The view variants lists them.'
    )) as dataset
    from (
        select d.dataset
        from stored.variants as v
        inner join stored.current_datasets as d using (load_id)
        inner join _snps on v.variant in (_one, _other)
        group by d.dataset
        having bool_or(v.variant = _one) and bool_or(v.variant = _other)
    ) as both_variants
),

_pairs as (
    select
        calls.dataset,
        max(calls.dosage) filter (calls.variant = _one) as x,
        max(calls.dosage) filter (calls.variant = _other) as y
    from stored.used_calls((select [_one, _other] from _snps), accessions) as calls
    cross join _snps
    group by calls.dataset, calls.sample
)

select dataset, count(x + y) as n_accessions, nullif(corr(x, y), 'nan') as r, r * r as r2
from _datasets
left join _pairs using (dataset)
group by dataset
order by dataset;
