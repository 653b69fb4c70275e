-- One row per exclusion and measurement that it leaves out.
create or replace macro stored.sets_aside(rule, measured) as  -- for a measurement of a plot that the rule covers
    coalesce(lower(rule.trait) = lower(measured.trait), true)
    and (rule.unit is not distinct from measured.unit or (rule.unit is null and rule.is_exact is not true))
    and (rule.date is not distinct from measured.date or (rule.date is null and rule.is_exact is not true));

create or replace view stored.excluded_measurements as
select distinct rules.exclusion_id, rules.reason, latest.*
from stored.latest_observations as latest
inner join stored.excluded_plots as rules on latest.plot_id = rules.plot_id and stored.sets_aside(rules, latest);
