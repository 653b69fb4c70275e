-- One row per measurement that counts.
create or replace view stored.kept_observations as
-- The rest are in stored.excluded_measurements, which would read every trait.
select *
from stored.latest_observations as latest
anti join stored.excluded_plots as rules on latest.plot_id = rules.plot_id and stored.sets_aside(rules, latest);
