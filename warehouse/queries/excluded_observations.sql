-- One row per exclusion and measurement that it leaves out of `observations` and of every analysis.
-- value: The measurement; null for a categorical trait.
-- unit: The plant or subplot within the plot.
create or replace view excluded_observations as
select
    excluded.exclusion_id, excluded.reason, plots.trial, plots.plot, plots.accession, excluded.trait,
    excluded.value, excluded.category, excluded.unit, excluded.date, plot_id, excluded.load_id, excluded.line
from stored.excluded_measurements as excluded
inner join main.plots using (plot_id);
