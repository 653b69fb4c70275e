-- One row per measurement, including excluded and derived ones.
-- If several files have the same plot, trait, plant and date, the latest is used.
create or replace view stored.latest_observations as
select * exclude (precedence)
from stored.current_observations
qualify precedence = max(precedence) over (partition by trait, plot_id, unit, date)
union all by name
select *, 'derived' as level from stored.derived_observations;
