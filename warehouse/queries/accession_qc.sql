-- One row per dataset and accession, with the quality of the sample that analyses use for it.
-- n_samples: Number of the accession's samples in the dataset.
-- mean_depth: Total read depth before masking, divided by the number of variants.
create or replace view accession_qc as
select
    dataset, accession, sample,
    count(*) filter (not is_excluded) over (partition by dataset, accession) as n_samples,
    call_rate, heterozygosity, mean_depth, n_masked, ploidy
from main.samples
qualify is_used;
