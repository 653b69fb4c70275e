-- One row per implausible measurement. It stays in `observations`, and is left out of `plot_values` and of
-- every analysis until `warehouse accept` accepts it.
-- value: The measurement.
-- unit: The plant or subplot within the plot.
create or replace view suspect_values as
select
    plots.trial, suspects.trait, plots.plot, plots.accession, suspects.value, suspects.reason, suspects.kind,
    suspects.unit, suspects.date, plot_id, suspects.load_id, suspects.line
from stored.suspect_observations as suspects
inner join main.plots using (plot_id)
where suspects.acceptance_id is null;
