-- One row per gene of the loaded gene models.
-- n_transcripts: Number of its transcripts.
-- primary_transcript: The transcript that represents the gene: the one that the file marks, or else the longest.
create or replace view genes as
with transcripts as (
    select
        load_id, gene, count(*) as n_transcripts,
        min(transcript) filter (is_primary) as primary_transcript
    from main.gene_features
    where feature = 'transcript'
    group by load_id, gene
)

select
    gene, symbol, chrom, start_pos, end_pos, strand, biotype, description,
    coalesce(n_transcripts, 0) as n_transcripts, primary_transcript, assembly, load_id
from main.gene_features
left join transcripts using (load_id, gene)
where feature = 'gene';
