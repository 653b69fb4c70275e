-- The rows of `genotype_calls` for a list of variants' names, a list of accessions, or both. Null means all.
-- Example: from calls_of(variants := (select list(variant) from variants where maf < 0.01), accessions := ['A', 'B'])
create or replace macro calls_of(variants := null, accessions := null) as table
with _variant_names as (
    select unnest(variants::varchar[])
),

_accession_names as (
    select unnest(accessions::varchar[])
),

_variants as (
    select * from stored.variants as v where variants is null
    union all
    select * from stored.variants as v where v.variant in (from _variant_names)
),

_samples as (
    select * from stored.named_samples as s
    where accessions is null or s.accession in (from _accession_names)
)

select * from stored.unpack_calls('_variants', '_samples');

-- Like `calls_of`, but only of the sample that analyses use for each accession.
create or replace macro stored.used_calls(variant_names, accession_names) as table
select calls.*
from calls_of(variants := variant_names, accessions := accession_names) as calls
semi join main.accession_qc as used on calls.dataset = used.dataset and calls.sample = used.sample;
