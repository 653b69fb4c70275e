-- One row per genetic map and marker.
create or replace view genetic_maps as
select * from stored.genetic_maps anti join stored.hidden_loads on load_id = hidden_load_id;
