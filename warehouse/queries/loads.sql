-- One row per file that was loaded, including replaced and undone loads.
-- load_id: Number of the load, as in `loads`.
-- is_current: False if a later load replaced this one, or it was undone.
-- is_undone: Whether `warehouse undo` has undone the load.
create or replace view loads as
select
    *,
    load_id not in (select hidden_load_id from stored.hidden_loads) as is_current,
    load_id in (select undone_load_id from stored.undos) as is_undone
from stored.loads;
