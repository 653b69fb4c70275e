-- One row per use of `warehouse exclude`.
-- is_current: False if the excluded data was restored.
create or replace view exclusions as
select exclusion_id, scope, reason, decided_at, restored_at, restored_at is null as is_current
from (select distinct exclusion_id, scope, reason, decided_at from stored.exclusions) as decided
left join stored.restorations using (exclusion_id);
