-- One row per plot and numeric trait: the data that models are fitted to. `suspect_values` are left out.
-- Plants and repeated measures are never replicates. A plot's value is the mean of its measurements or, if it has none,
-- of its plants or subplots. If a trial's plots were measured on different dates, date effects are removed first.
-- value: The plot's value.
-- n_measurements: Number of measurements averaged.
-- load_ids: The loads that the plot's measurements and design came from, as in `loads`.
create or replace view plot_values as
select * exclude (left_out, acceptance_ids, is_levelled)
from stored.screened_plot_values
where value is not null;
