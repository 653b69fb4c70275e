-- One row per dataset and variant that passes the thresholds in `filter_settings`.
create or replace view filtered_snps as
select * exclude (drop_reason)
from main.snp_qc
where drop_reason is null;
