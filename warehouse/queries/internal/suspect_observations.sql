-- One row per measurement that breaks a rule, including accepted ones.
-- kind: The rule that the value breaks: range, code, outlier, units or sorted.
-- reason: The rule in words, with the figures behind it.
create or replace view stored.suspect_observations as
with listed as (
    select
        trait, middle, usual, centre, min_value, max_value,
        unnest(kinds) as kind, unnest(measurements, recursive := true)
    from stored.screened_trials
    where kinds is not null
)

select
    trait, plot_id, unit, date, value, kind,
    case kind
        when 'range' then case when value < min_value then format('below the minimum of {:g}', min_value) else format('above the maximum of {:g}', max_value) end
        when 'code' then 'a code for missing'
        when 'outlier' then format('a gross outlier among values of about {:.4g}', centre)
        when 'units' then format('a trial in other units: about {:.4g}, against {:.4g} elsewhere', middle, usual)
        when 'sorted' then 'a trial whose values were sorted apart from their plots'
    end as reason,
    acceptance_id, load_id, line
from listed
where kind is not null;
