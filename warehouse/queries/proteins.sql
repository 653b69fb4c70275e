-- One row per sequence of a protein FASTA.
create or replace view proteins as
select * from stored.proteins anti join stored.hidden_loads on load_id = hidden_load_id;
