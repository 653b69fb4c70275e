-- One row per current measurement that is not excluded.
create or replace view stored.kept_observations as
-- This does not use the view of excluded measurements, because that would read every trait.
select *
from stored.latest_observations as latest
anti join stored.excluded_plots as rules on latest.plot_id = rules.plot_id and stored.sets_aside(rules, latest);
