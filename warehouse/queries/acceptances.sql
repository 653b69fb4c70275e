-- One row per use of `warehouse accept`.
-- scope: What was accepted, in words.
-- reason: Why the values are right.
-- n_values: Number of suspect values that were accepted.
-- is_current: False if the acceptance was revoked.
create or replace view acceptances as
select acceptance_id, scope, reason, n_values, decided_at, revoked_at, revoked_at is null as is_current
from (
    select acceptance_id, scope, reason, decided_at, count(*) as n_values
    from stored.acceptances
    group by acceptance_id, scope, reason, decided_at
) as decided
left join stored.revocations using (acceptance_id);
