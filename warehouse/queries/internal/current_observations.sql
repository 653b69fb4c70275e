-- One row per current load and measurement, under its plot's id after following links.
-- precedence: The highest row of a measurement is used: the latest load, and within it the original plot.
create or replace view stored.current_observations as
select
    measured.* replace (coalesce(links.plot_id, measured.plot_id) as plot_id),
    (measured.load_id::bigint << 32) - coalesce(links.copy_rank, 0) as precedence
from (select * from stored.observations anti join stored.hidden_loads on load_id = hidden_load_id) as measured
left join stored.current_links as links
    on measured.load_id = links.linked_load_id and measured.plot_id = links.file_plot_id;
