-- The ancestors of an accession, each once, by the parents in `passports`.
-- Example: from ancestors('TMEB419')
-- accession: The ancestor.
-- generation: 1 for a parent, 2 for a grandparent, and so on, by the shortest path.
create or replace macro ancestors(accession_name) as table
select * from stored.lineage(accession_name, true);
