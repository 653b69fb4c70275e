-- The descendants of an accession, each once, by the parents in `passports`.
-- Example: from descendants('TMEB419')
-- accession: The descendant.
-- generation: 1 for its offspring, 2 for theirs, and so on, by the shortest path.
create or replace macro descendants(accession_name) as table
select * from stored.lineage(accession_name, false);
