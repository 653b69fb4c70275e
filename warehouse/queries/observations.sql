-- One row per measurement. If several files have the same plot, trait, plant and date, the latest is used.
-- Excluded measurements are in `excluded_observations` instead. A derived trait has one row per plot, with the
-- load and line of its formula.
-- value: The measurement; null for a categorical trait.
-- unit: The plant or subplot within the plot.
create or replace view observations as
select
    plots.trial, plots.year, plots.location, plots.rep, plots.block, plots.plot, plots.accession,
    latest.trait, latest.value, latest.category, latest.level, latest.unit, latest.date,
    plots.season, plots.row, plots.col, plots.is_check, plot_id, latest.load_id, latest.line
from stored.kept_observations as latest
inner join main.plots using (plot_id);
