-- One row per plot. If several files describe it, each column comes from the latest file that fills it.
-- A table of one value per accession has a row per accession here, with no trial.
create or replace view plots as
select trial, year, season, location, rep, block, row, col, plot, accession, is_check, plot_id, load_id
from stored.placed_plots;
