-- One row per dataset and variant that `filtered_snps` leaves out, with the reason.
create or replace view dropped_snps as
select dataset, variant, drop_reason, * exclude (dataset, variant, drop_reason)
from main.snp_qc
where drop_reason is not null;
