-- Queries that analysts write, with no thought for speed. `queries.py` runs them.
-- They need the trait hcn with `gwas` run, passports with the country Peru, the list `elite` and the gene gene1.

-- leads by id
select variant_id, accession, dosage from genotype_calls join gwas_leads using (variant_id);

-- leads by name
select variant, accession, dosage from genotype_calls join gwas_leads using (variant);

-- leads by dataset and name
select variant, accession, gt from gwas_leads join genotype_calls using (dataset, variant);

-- leads by position
select chrom, pos, accession, dosage from genotype_calls join gwas_leads using (chrom, pos);

-- leads with every column
select * from genotype_calls as g join gwas_leads as l on g.variant = l.variant where l.trait = 'hcn';

-- leads by a comma
select g.variant, avg(g.dosage) from genotype_calls g, gwas_leads l where g.variant = l.variant group by 1;

-- leads by a natural join
select variant, sum(dosage) from genotype_calls natural join gwas_leads group by variant;

-- leads by IN
select variant, accession, dosage from genotype_calls where variant in (select variant from gwas_leads);

-- leads by EXISTS
select variant, accession, dosage from genotype_calls g
where exists (select 1 from gwas_leads l where l.variant = g.variant);

-- leads by a semi join
select variant, accession, dosage from genotype_calls semi join gwas_leads using (variant);

-- leads with their homozygotes, if any
select l.variant, count(g.accession) from gwas_leads l
left join genotype_calls g on g.variant = l.variant and g.dosage = 2 group by all;

-- the best SNP
select accession, dosage from genotype_calls
where variant = (select variant from gwas_results order by p_value, variant limit 1);

-- the ten best SNPs
with best as (select variant from gwas_results where trait = 'hcn' order by p_value, variant limit 10)
select variant, accession, dosage from best join genotype_calls using (variant);

-- significant SNPs
select variant, avg(dosage) / 2 from genotype_calls join gwas_results using (variant)
where p_value < 1e-6 group by variant;

-- SNPs near the leads
select l.variant, g.variant, avg(g.dosage) from gwas_leads l
join genotype_calls g on g.chrom = l.chrom and g.pos between l.pos - 20000 and l.pos + 20000 group by all;

-- rare variants
select accession, count(*) from genotype_calls join variants using (dataset, variant)
where maf < 0.005 and dosage > 0 group by accession;

-- the calls of a gene
select variant, accession, gt from genotype_calls g
join genes on g.chrom = genes.chrom and g.pos between start_pos and end_pos where gene = 'gene1';

-- the calls of a gene, through variants
select g.variant, accession, gt from genes
join variants v on v.chrom = genes.chrom and v.pos between genes.start_pos and genes.end_pos
join genotype_calls g on g.variant_id = v.variant_id where gene = 'gene1';

-- a list
select accession, avg(dosage) from genotype_calls join accession_lists using (accession)
where list = 'elite' group by accession;

-- a list by IN
select variant, avg(dosage) from genotype_calls
where accession in (select accession from accession_lists where list = 'elite') group by variant;

-- a list at the leads
select variant, accession, gt from accession_lists join genotype_calls using (accession)
join gwas_leads using (variant) where list = 'elite';

-- the leads outside a list
select variant, avg(dosage) from genotype_calls join gwas_leads using (variant)
anti join accession_lists using (accession) group by variant;

-- one country
select variant, avg(dosage) / 2 from genotype_calls join passports using (accession)
where country = 'Peru' group by variant;

-- one country by a left join
select accession, count(*) filter (dosage = 1) from genotype_calls left join passports using (accession)
where country = 'Peru' group by accession;

-- one country by an attribute
select g.chrom, avg(dosage) from genotype_calls g join accession_attributes a on a.accession = g.accession
where a.attribute = 'country' and a.value = 'Peru' group by g.chrom;

-- leads by country
select variant, country, avg(dosage) / 2 from genotype_calls join gwas_leads using (variant)
left join passports using (accession) group by all;

-- the mothers of a list
select p.accession, avg(g.dosage) from accession_lists l join passports p using (accession)
join genotype_calls g on g.accession = p.female where l.list = 'elite' group by all;

-- the five best accessions
select accession, count(*) filter (dosage = 1) from genotype_calls join blups using (accession)
where trait = 'hcn' and rank <= 5 group by accession;

-- the worst samples
select sample, count(dosage) from genotype_calls
join (select sample from samples order by call_rate, sample limit 3) using (sample) group by sample;

-- BLUPs by genotype at each lead
select variant, dosage, avg(blup) from genotype_calls join gwas_leads using (variant)
join blups using (accession, trait) group by all;

-- the same with one sample for each accession
select variant, dosage, avg(blup) from accession_qc join genotype_calls using (dataset, accession, sample)
join gwas_leads using (dataset, variant) join blups using (accession, trait) group by all;

-- plots by genotype
select variant, trial, dosage, avg(value) from observations join genotype_calls using (accession)
join gwas_leads using (variant, trait) group by all;

-- a score from the leads
select accession, sum(dosage * effect) as score from genotype_calls join gwas_leads using (variant_id)
group by accession;

-- a matrix of the leads
pivot (select accession, variant, dosage from genotype_calls join gwas_leads using (variant))
on variant using max(dosage);

-- LD between the leads
select a.variant, b.variant, corr(a.dosage, b.dosage) ^ 2 from genotype_calls a join genotype_calls b using (sample)
where a.variant in (select variant from gwas_leads) and b.variant in (select variant from gwas_leads)
and a.variant < b.variant group by all;

-- the traits of homozygotes
select accession, hcn from accession_traits where accession in (
    select accession from genotype_calls join gwas_leads using (variant) where dosage = 2
);

-- a region by its macro
select variant, avg(dosage) from region_calls('16', 1, 1000000) group by variant;

-- a gene by its macro
select variant, accession, gt from gene_calls('gene1', flank := 2000);

-- leads by their macro
select variant, accession, dosage from calls_of(variants := (select list(variant) from gwas_leads));

-- frequencies by their macro
from allele_frequencies('country', variants := (select list(variant) from gwas_leads));
