-- One row per trait that has been measured or derived, with its dictionary entry, matched by name or else by ontology id.
-- unit: Unit of measurement, if known.
create or replace view traits as
with measured as (
    select trait, arg_max(columns('^(type|unit|ontology_id)$'), load_id)
    from (
        from stored.traits
        union all by name
        select load_id, trait, 'numeric' as type from stored.derived_traits where n_values > 0
    )
    anti join stored.hidden_loads on load_id = hidden_load_id
    group by trait
)

select
    measured.trait,
    coalesce(defined.type, measured.type) as type,
    coalesce(defined.unit, measured.unit) as unit,
    coalesce(measured.ontology_id, defined.ontology_id) as ontology_id,
    defined.min_value, defined.max_value, defined.better, defined.levels
from measured
left join main.trait_dictionary as defined
    on coalesce(measured.ontology_id = defined.ontology_id, lower(measured.trait) = lower(defined.trait))
qualify row_number() over (
    partition by measured.trait
    order by lower(measured.trait) = lower(defined.trait) desc, defined.load_id desc, defined.trait
) = 1;
