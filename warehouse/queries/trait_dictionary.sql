-- One row per trait that a dictionary describes, measured or not. Each column comes from the latest file that fills it.
-- unit: Unit of measurement, if known.
create or replace view trait_dictionary as
select
    arg_min(trait, load_id) as trait,
    arg_max(columns('^(type|unit|ontology_id|min_value|max_value|better|levels|formula)$'), load_id),
    max(load_id) as load_id
from stored.trait_definitions
anti join stored.hidden_loads on load_id = hidden_load_id
group by lower(trait);
