-- One row per chromosome or scaffold of the loaded genomes.
create or replace view genome_sequences as
select * from stored.genome_sequences anti join stored.hidden_loads on load_id = hidden_load_id;
