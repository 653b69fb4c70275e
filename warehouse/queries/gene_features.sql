-- One row per gene, transcript, exon and coding segment of the loaded gene models.
create or replace view gene_features as
select * from stored.gene_features anti join stored.hidden_loads on load_id = hidden_load_id;
