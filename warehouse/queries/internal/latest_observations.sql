-- One row per measurement, excluded ones too. Of files that give the same plot, trait, plant and date,
-- the latest counts.
create or replace view stored.latest_observations as
select * exclude (precedence)
from stored.current_observations
qualify precedence = max(precedence) over (partition by trait, plot_id, unit, date);
