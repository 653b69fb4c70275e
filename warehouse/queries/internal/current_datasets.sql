-- One row per dataset. A dataset of several batches is shown as its latest load, which joins them.
create or replace view stored.current_datasets as
select *
from stored.datasets
anti join stored.hidden_loads on load_id = hidden_load_id
qualify load_id = max(load_id) over (partition by dataset);
