-- One row per trial and attribute. A file that gives no location, year or season applies to all of them.
-- value: The cell, as text.
create or replace view trial_attributes as
with facts as (
    select * from stored.trial_attributes anti join stored.hidden_loads on load_id = hidden_load_id
)

select trials.trial, facts.attribute, arg_max(facts.value, facts.load_id) as value
from stored.named_trials as trials
inner join facts on lower(trials.trial_name) = lower(facts.trial_name)
where coalesce(lower(trials.location) = lower(facts.location), true)
    and coalesce(trials.year = facts.year, true)
    and coalesce(lower(trials.season) = lower(facts.season), true)
group by trials.trial, facts.attribute;
