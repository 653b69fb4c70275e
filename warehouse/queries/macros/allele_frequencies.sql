-- Allele frequencies for each value of an attribute in `accession_attributes`, or with 'list' in each list of
-- accessions. Each accession counts once in a group, with its sample in use. `variants` is a list of names.
-- Example: from allele_frequencies('country', variants := ['S16_1613987'])
-- group_name: The attribute's value, or the list's name.
create or replace macro allele_frequencies(attribute, variants := null) as table
with _attribute as (
    select attribute as typed
),

_known as (
    select a.accession, a.value from main.accession_attributes as a
    where lower(a.attribute) = lower((from _attribute))
    union all
    select l.accession, l.list from main.accession_lists as l where lower((from _attribute)) = 'list'
),

_groups as (
    select unnest(stored.required(
        list({'accession': k.accession, 'group_name': k.value}),
        'No accession has a ' || (from _attribute) || '. The view accession_attributes lists the attributes.'
    ), recursive := true)
    from _known as k
)

select * from allele_frequencies_by('_groups', variants := variants);
