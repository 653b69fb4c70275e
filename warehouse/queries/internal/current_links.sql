-- One row per load and linked plot, which the views show under another id or trial than its file gives.
create or replace view stored.current_links as
select *
from stored.plot_links
anti join stored.hidden_loads on load_id = hidden_load_id
qualify link_id = max(link_id) over (partition by linked_load_id, file_plot_id);
