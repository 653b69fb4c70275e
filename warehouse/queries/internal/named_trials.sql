-- One row per trial: one name at one location in one year and season.
-- trial: The trial. A name that spans several locations, years or seasons has them added in brackets.
-- marks_checks: Whether a file of the trial says which entries are checks.
create or replace view stored.named_trials as
with by_load as (
    select trial_name, location, year, season,
        bool_or(count(is_check) > 0) over (partition by load_id) as marks_checks
    from stored.current_plots
    where trial_name is not null
    group by trial_name, location, year, season, load_id
),

listed as (
    select trial_name, location, year, season, bool_or(marks_checks) as marks_checks from by_load group by all
),

spans as (
    select
        *,
        min(coalesce(location, '')) over namesakes < max(coalesce(location, '')) over namesakes as by_location,
        min(coalesce(year, -1)) over namesakes < max(coalesce(year, -1)) over namesakes as by_year,
        min(coalesce(season, '')) over namesakes < max(coalesce(season, '')) over namesakes as by_season
    from listed
    window namesakes as (partition by trial_name)
)

select
    trial_name || coalesce(' (' || nullif(concat_ws(
        ', ',
        case when by_location then location end,
        case when by_year then year end,
        case when by_season then season end
    ), '') || ')', '') as trial,
    trial_name, year, season, location, marks_checks
from spans;
