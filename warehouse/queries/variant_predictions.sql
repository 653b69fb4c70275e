-- One row per variant or substitution, transcript and method: a prediction by another program.
create or replace view variant_predictions as
select * from stored.variant_predictions anti join stored.hidden_loads on load_id = hidden_load_id;
