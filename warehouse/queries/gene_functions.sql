-- One row per gene with functional annotation. Each column comes from the latest load that fills it.
-- load_ids: The loads that describe the gene, as in `loads`.
create or replace view gene_functions as
select
    gene,
    arg_max(symbol, load_id) as symbol,
    arg_max(description, load_id) as description,
    arg_max(best_hit, load_id) as best_hit,
    arg_max(pfam, load_id) as pfam,
    arg_max(panther, load_id) as panther,
    arg_max(interpro, load_id) as interpro,
    arg_max(kog, load_id) as kog,
    arg_max(ec, load_id) as ec,
    arg_max(ko, load_id) as ko,
    arg_max(go, load_id) as go,
    list(load_id order by load_id) as load_ids
from (from stored.gene_functions anti join stored.hidden_loads on load_id = hidden_load_id)
group by gene;
