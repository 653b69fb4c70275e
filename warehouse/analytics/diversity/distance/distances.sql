-- One row per run and ordered pair of different accessions: a view over the stored matrices.
create or replace view stored.distances as
with later as not materialized (
    select
        run_id, metric, accession, unnest(distances) as distance,
        unnest(range(position + 1, position + 1 + len(distances))) as position
    from stored.distance_matrices
),

pairs as not materialized (
    select run_id, later.metric, later.accession, others.accession as other, nullif(distance, 'nan') as distance
    from later
    inner join stored.distance_matrices as others using (run_id, position)
)

select run_id, metric, accession as accession_1, other as accession_2, distance from pairs
union all
select run_id, metric, other, accession, distance from pairs;
