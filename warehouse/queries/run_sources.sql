-- One row per run and file whose data it used, directly or through an upstream result.
create or replace view run_sources as
select runs.run_id, runs.analysis, runs.name, runs.trait, loads.load_id, loads.source, loads.sha256
from stored.run_sources
inner join stored.runs using (run_id)
inner join stored.loads using (load_id);
