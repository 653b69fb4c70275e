-- The rows of `plot_values` and of plots whose values are all suspect, with the details that a run reports.
-- value: The plot's value; null if all its measurements are left out.
-- n_measurements: Number of measurements averaged.
-- load_ids: The loads that the plot's measurements and design came from, as in `loads`.
-- left_out: For each measurement that is left out, the rule that it breaks.
-- acceptance_ids: For each suspect measurement that is used, its acceptance.
-- is_levelled: Whether date effects were removed, because the trial's plots were measured on different dates.
create or replace view stored.screened_plot_values as
with listed as (
    select trait, is_part, days, effects, unnest(kinds) as kind, unnest(measurements, recursive := true)
    from stored.levelled_trials
),

adjusted as (
    select
        trait, plot_id, is_part, load_id, kind, acceptance_id,
        kind is null or acceptance_id is not null as is_used,
        case when days is not null then effects[list_position(days, stored.day_number(date))] end as effect,
        value - coalesce(effect, 0) as level_value
    from listed
),

averaged as (
    select
        trait, plot_id,
        coalesce(favg(level_value) filter (is_used and not is_part), favg(level_value) filter (is_used)) as value,
        coalesce(nullif(count(*) filter (is_used and not is_part), 0), count(*) filter (is_used)) as n_measurements,
        list(load_id) as load_ids,
        list(kind) filter (not is_used) as left_out,
        list(acceptance_id) filter (kind is not null and is_used) as acceptance_ids,
        count(effect) > 0 as is_levelled
    from adjusted
    group by trait, plot_id
)

select
    plots.trial, plots.year, plots.season, plots.location, plots.rep, plots.block, plots.row, plots.col,
    plots.accession, averaged.trait, averaged.value, averaged.n_measurements, plots.plot, plots.is_check,
    plot_id, list_distinct(list_concat(averaged.load_ids, plots.load_ids)) as load_ids,
    left_out, acceptance_ids, is_levelled
from averaged
inner join stored.placed_plots as plots using (plot_id);
