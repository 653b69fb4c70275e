-- One row per dataset. A dataset of several batches is shown as its latest load, which joins them.
create or replace view stored.current_datasets as
with latest as (
    select max(load_id) as load_id
    from stored.datasets
    anti join stored.hidden_loads on load_id = hidden_load_id
    group by dataset
)

-- The planner expects an anti join or a QUALIFY to keep a fifth of the rows, and rounds down. It would then
-- expect no dataset, sample, variant or call. Its estimate for a plain filter is at least one row.
select * from stored.datasets
where list_contains((select list(load_id) from latest), load_id);
