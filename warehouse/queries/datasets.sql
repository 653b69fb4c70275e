-- One row per genotype dataset.
create or replace view datasets as
select * exclude (load_id), load_id
from stored.datasets
anti join stored.replacements on load_id = replaced_load_id;
