-- One or more rows per hidden load. A load is hidden if it was undone, or replaced by a load that is not undone.
-- hidden_load_id: The load.
create or replace view stored.hidden_loads as
select replaced_load_id as hidden_load_id
from stored.replacements
anti join stored.undos on by_load_id = undone_load_id
union all
select undone_load_id from stored.undos
union all
select purged_load_id from stored.purges where purged_load_id is not null;
