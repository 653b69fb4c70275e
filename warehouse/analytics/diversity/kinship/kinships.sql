-- One row per run and ordered pair of accessions, a view over the stored matrices.
create or replace view stored.kinships as
with later as not materialized (
    select
        run_id, metric, accession, unnest(kinships) as kinship,
        unnest(range(position, position + len(kinships))) as position
    from stored.kinship_matrices
),

pairs as not materialized (
    select run_id, later.metric, later.accession, others.accession as other, kinship
    from later
    inner join stored.kinship_matrices as others using (run_id, position)
)

select run_id, metric, accession as accession_1, other as accession_2, kinship from pairs
union all
select run_id, metric, other, accession, kinship from pairs where other != accession;
