-- One row per expression matrix and gene, with its values as a list. gene_expression has one row per value.
create or replace view expression_profiles as
select * from stored.expression_profiles anti join stored.hidden_loads on load_id = hidden_load_id;
