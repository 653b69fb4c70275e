-- One row per plot and attribute: the columns of a file that are neither design nor trait.
-- value: The cell, as text.
create or replace view plot_attributes as
with latest as (
    select plot_id, attribute, arg_max(value, precedence) as value, max(load_id) as load_id
    from stored.current_plot_attributes
    group by plot_id, attribute
)

select plots.trial, plots.plot, plots.accession, latest.attribute, latest.value, plot_id, latest.load_id
from latest
inner join main.plots using (plot_id);
