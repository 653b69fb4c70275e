-- The accessions that carry an allele of a variant, by their samples in use. Write the allele as in `ref` or `alt`.
-- Example: from carriers('S16_1613987', 'T')
-- copies: Number of copies of the allele in the call.
create or replace macro carriers(variant, allele) as table
with _alleles as (
    select
        v.variant_id,
        list_position(string_split(upper(concat_ws(',', v.ref, v.alt)), ','), upper(allele)) - 1 as number
    from stored.variants as v
    semi join stored.current_datasets using (load_id)
    where v.variant = variant
),

_found as (
    select unnest(stored.required(
        list(a) filter (a.number >= 0),
        'There is no variant ' || variant || ' with the allele ' || allele || '. The view variants lists them.'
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
left join stored.used_calls([variant], null) as calls on _found.variant_id = calls.variant_id
where copies > 0
order by calls.dataset, copies desc, calls.accession;
