-- One row per expression matrix and sample.
create or replace view expression_samples as
select * from stored.expression_samples anti join stored.hidden_loads on load_id = hidden_load_id;
