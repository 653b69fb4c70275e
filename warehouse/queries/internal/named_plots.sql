-- One row per plot. Each column comes from the latest file that fills it, and the accession has its main name.
-- load_ids: The loads that list the plot.
create or replace view stored.named_plots as
with listed as not materialized (
    select * from stored.current_plots
),

-- Most plots are in one file, and grouping them all would take most of a query's time.
repeated as (
    select plot_id from listed group by plot_id having count(*) > 1
),

latest as (
    select
        plot_id,
        arg_max_null(columns('^(trial_name|year|season|location)$'), precedence),
        arg_max(columns('^(rep|block|row|col|plot|accession|is_check)$'), precedence),
        max(load_id) as load_id,
        list(load_id) as load_ids
    from listed semi join repeated using (plot_id)
    group by plot_id
    union all by name
    select
        plot_id, trial_name, year, season, location, rep, block, row, col, plot, accession, is_check,
        load_id, [load_id] as load_ids
    from listed anti join repeated using (plot_id)
)

select
    latest.* replace (
        coalesce(synonyms.accession, latest.accession) as accession,
        case when synonyms.load_id is null then load_ids else list_append(load_ids, synonyms.load_id) end as load_ids
    )
from latest
left join main.synonyms on latest.accession = synonyms.synonym
where latest.accession is not null;
