-- The accessions that carry an allele of a variant, by their samples in use. Write the allele as in `ref` or `alt`.
-- Example: from carriers('S16_1613987', 'T')
-- copies: Number of copies of the allele in the call.
create or replace macro carriers(variant, allele) as table
with _wanted as (
    select variant as _variant, allele as _allele
),

_alleles as (
    select
        v.variant_id,
        list_position(string_split(upper(concat_ws(',', v.ref, v.alt)), ','), upper(_allele)) - 1 as number
    from stored.variants as v
    inner join _wanted on v.variant = _variant
    semi join stored.current_datasets using (load_id)
),

_found as (
    select unnest(stored.required(
        list(a) filter (a.number >= 0),
        (select 'There is no variant ' || _variant || ' with the allele ' || _allele from _wanted)
        || '. The view variants lists them.'
    ), recursive := true)
    from _alleles as a
)

select
    calls.dataset, calls.variant, calls.accession, calls.sample, calls.gt,
    -- A text has one more part than it has separators.
    len(string_split('/' || replace(replace(calls.gt, '|', '/'), '/', '//') || '/', '/' || _found.number || '/')) - 1
        as copies,
    calls.ploidy
from _found
left join stored.used_calls([(select _variant from _wanted)], null) as calls on _found.variant_id = calls.variant_id
where copies > 0
order by calls.dataset, copies desc, calls.accession;
