-- One row per dataset, sample and file that supplied its calls.
-- load_id: The load of the file, as in `loads`.
create or replace view sample_sources as
select
    samples.dataset,
    samples.sample,
    samples.accession,
    loads.source,
    coalesce(merged.file_sample, samples.sample) as file_sample,
    loads.load_id
from stored.named_samples as samples
left join stored.merge_samples as merged on samples.load_id = merged.load_id and samples.slot = merged.slot
inner join stored.loads on coalesce(merged.file_load_id, samples.load_id) = loads.load_id;
