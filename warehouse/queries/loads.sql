-- One row per file that was loaded, replaced ones included.
-- load_id: Number of the load, as in `loads`.
-- is_current: False if a later load replaced this one.
create or replace view loads as
select *, load_id not in (select replaced_load_id from stored.replacements) as is_current
from stored.loads;
