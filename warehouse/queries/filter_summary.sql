-- One row per dataset and outcome of filtering. The counts add up to the dataset's variants.
-- outcome: `kept`, or the first filter that the variants fail.
create or replace view filter_summary as
select dataset, coalesce(drop_reason, 'kept') as outcome, count(*) as n_variants
from main.snp_qc
group by all;
