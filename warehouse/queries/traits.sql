-- One row per trait.
-- unit: Unit of measurement, if known.
create or replace view traits as
select
    trait,
    arg_max(type, load_id) as type,
    arg_max(unit, load_id) as unit,
    arg_max(ontology_id, load_id) as ontology_id
from stored.traits
anti join stored.replacements on load_id = replaced_load_id
group by trait;
