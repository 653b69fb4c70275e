-- One row per genotype dataset.
create or replace view datasets as
select
    datasets.* exclude (load_id),
    load_id,
    coalesce(details.format, 'vcf') as format,
    coalesce(details.is_dominant, false) as is_dominant,
    coalesce(details.is_stranded, true) as is_stranded,
    coalesce(details.is_oriented, true) as is_oriented,
    coalesce(details.has_rounded_calls, false) as has_rounded_calls
from stored.current_datasets as datasets
left join stored.dataset_details as details using (load_id);
