-- One row per sample of a dataset that has phased calls. The counts include masked calls.
-- phased_share: Share of the heterozygous calls that are phased; null if the sample has none.
create or replace view sample_phase as
select
    dataset, sample, accession,
    n_phased / nullif(n_phased + n_unphased, 0) as phased_share,
    n_phased, n_unphased, n_in_phase_sets
from stored.named_samples
inner join stored.phase_counts using (load_id, slot)
where load_id in (select load_id from stored.phase_counts where n_phased > 0);
