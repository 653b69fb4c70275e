-- One row per load and passport value, with accessions and parents under their main names.
-- listed_as: The accession's name in the file.
-- load_ids: The loads that the value and its accession's name came from, as in `loads`.
create or replace view stored.named_passport_values as
select
    coalesce(main_names.accession, cells.accession) as accession,
    cells.attribute,
    coalesce(parents.accession, cells.value) as value,
    cells.load_id,
    list_distinct([cells.load_id, main_names.load_id, parents.load_id]) as load_ids,
    cells.accession as listed_as
from (select * from stored.passport_values anti join stored.hidden_loads on load_id = hidden_load_id) as cells
left join main.synonyms as main_names on cells.accession = main_names.synonym
left join main.synonyms as parents
    on parents.synonym = case when cells.attribute in ('female', 'male') then cells.value end;
