-- One row per current load and plot, under its id and trial after following links.
-- precedence: The highest row of a plot is used: the latest load, and within it the original plot.
create or replace view stored.current_plots as
select
    plots.* replace (
        coalesce(links.plot_id, plots.plot_id) as plot_id,
        coalesce(links.trial_name, plots.trial_name) as trial_name,
        case when links.link_id is null then plots.year else links.year end as year,
        case when links.link_id is null then plots.season else links.season end as season,
        case when links.link_id is null then plots.location else links.location end as location
    ),
    plots.plot_id as file_plot_id,
    (plots.load_id::bigint << 32) - coalesce(links.copy_rank, 0) as precedence
from (select * from stored.plots anti join stored.hidden_loads on load_id = hidden_load_id) as plots
left join stored.current_links as links
    on plots.load_id = links.linked_load_id and plots.plot_id = links.file_plot_id;
