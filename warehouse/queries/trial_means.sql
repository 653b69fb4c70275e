-- One row per trial, trait and accession. Raw means of plot values: compare across trials with `blups`.
-- Suspect values are left out. A table of one value per accession appears here with no trial.
-- n_observations: Number of plots averaged.
-- mean_value: Mean of the plots' values.
-- sd_value: Their standard deviation; null for one plot.
create or replace view trial_means as
select
    trial, trait, accession, count(*) as n_observations, favg(value) as mean_value,
    stddev_samp(value) as sd_value, year, location
from main.plot_values
group by trial, trait, accession, year, location;
