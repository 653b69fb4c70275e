-- One row per dataset and sample, with the accession under its main name.
-- is_excluded: Whether `warehouse exclude` has excluded the sample.
create or replace view stored.named_samples as
select
    samples.load_id, datasets.dataset, datasets.n_samples, datasets.n_variants, samples.sample, samples.slot,
    coalesce(synonyms.accession, samples.accession) as accession,
    excluded.sample is not null as is_excluded
from stored.samples
inner join stored.current_datasets as datasets using (load_id)
left join main.synonyms on samples.accession = synonyms.synonym
left join (select distinct dataset, sample from stored.standing_exclusions) as excluded
    on datasets.dataset = excluded.dataset and samples.sample = excluded.sample;
