-- One row per current load, plot and attribute, under the plot's id after following links.
-- precedence: The highest row of an attribute is used: the latest load, and within it the original plot.
create or replace view stored.current_plot_attributes as
select
    cells.* replace (coalesce(links.plot_id, cells.plot_id) as plot_id),
    (cells.load_id::bigint << 32) - coalesce(links.copy_rank, 0) as precedence
from (select * from stored.plot_attributes anti join stored.hidden_loads on load_id = hidden_load_id) as cells
left join stored.current_links as links
    on cells.load_id = links.linked_load_id and cells.plot_id = links.file_plot_id;
