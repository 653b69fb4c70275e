-- One row per accession named in a genotype, phenotype or passport file.
-- n_samples: Number of its samples, in all datasets except imputed ones.
-- n_plots: Number of its plots.
-- has_genotypes: Whether it has a sample.
-- has_phenotypes: Whether it has a measurement.
-- has_passport: Whether a passport table lists it.
create or replace view accessions as
with genotyped as (
    select accession, count(*) as n_samples
    from stored.named_samples
    where not is_excluded and load_id not in (select load_id from stored.loads where kind = 'imputation')
    group by accession
),

measured as (
    select plot_id from stored.kept_observations
),

grown as (
    select
        accession,
        count(trial) as n_plots,
        bool_or(plot_id in (select plot_id from measured)) as has_phenotypes
    from main.plots
    group by accession
)

select
    accession,
    coalesce(genotyped.n_samples, 0) as n_samples,
    coalesce(grown.n_plots, 0) as n_plots,
    genotyped.n_samples is not null as has_genotypes,
    coalesce(grown.has_phenotypes, false) as has_phenotypes,
    passports.load_id is not null as has_passport
from genotyped
full join grown using (accession)
full join stored.named_passports as passports using (accession);
