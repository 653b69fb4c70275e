-- One row per numeric trait, trial and level, with the rule that each of its measurements breaks, if any.
-- kinds: For each measurement: range, code, outlier, units, sorted or null. Null if no measurement is suspect.

-- The differences between consecutive values, for items {date, place, tie, value}. Plots in the same place are
-- ordered by the arbitrary `tie`, because ordering them by value would create a false trend.
create or replace macro stored.steps_along(items) as
    list_concat([], [
        [
            pair[2].value - pair[1].value for pair in list_zip(ordered[:-2], ordered[2:])
            if pair[2].place != pair[1].place and pair[2].value != pair[1].value
                and pair[2].date is not distinct from pair[1].date
        ]
        for ordered in [list_sort([item for item in items if item.place is not null])]
    ][1]);

-- Equal steps indicate a serial number, such as the order of harvest, unless the trait is known to be a score.
create or replace macro stored.run_one_way(steps, share, is_score) as
    abs(list_sum([sign(step) for step in steps])) >= share * len(steps)
    and ((len(steps) >= 7 and list_unique([round(abs(step), 6) for step in steps]) > 2) or (len(steps) >= 2 and is_score));

-- One value's distance from the centre, divided by that of another value.
create or replace macro stored.share_of(near, far, centre) as (near - centre) / (far - centre);

-- `shares` are an accession's deviations in other trials, each divided by that of its far value. They support the
-- value if they are typically as large, or are so in a good part of the trials, as with a strong interaction.
create or replace macro stored.is_repeated(shares) as
    list_median(shares) between 0.35 and 3
    or len([share for share in shares if share between 0.35 and 3]) >= greatest(2, list_count(shares) / 4);

create or replace view stored.screened_trials as
with marked as (
    select
        *,
        case when is_within_limits then [] else [
            case
                when m.value < min_value or m.value > max_value then 'range'
                when m.is_code and (m.value < low_code_limit or m.value > high_code_limit) then 'code'
                when m.value < lower_limit or m.value > upper_limit then 'far'
            end
            for m in measurements
        ] end as marks,
        case when has_trend then [m for m in measurements if not m.is_code] end as trending,
        -- If whole rows were sorted by value, the values do not follow the field order, and the data is correct.
        case when has_trend then list_bool_or([
            stored.run_one_way(steps, 0.9, is_ordinal and len(trending) >= 40) for steps in [
                stored.steps_along([
                    {'date': m.date, 'place': [m.plot_number, m.row * 100000::bigint + m.col,
                        m.col * 100000::bigint + m.row][listing], 'tie': hash(m.plot_id, m.unit), 'value': m.value}
                    for m in trending
                ])
                for listing in [1, 2, 3]
            ]
        ]) end as is_sorted_in_field,
        -- Without places, the lines of a replicated trial must be in the order of its replicates or accessions.
        case when has_trend and trending[1].plot_number is null
            and list_unique([m.accession for m in trending]) <= 0.75 * len(trending)
        then list_bool_or([
            stored.run_one_way(steps, 1, is_ordinal and len(trending) >= 40) for steps in [
                stored.steps_along([
                    {'date': m.date, 'place': {'name': case when by_rep then m.rep else m.accession end, 'line': m.line},
                        'tie': 0, 'value': m.value}
                    for m in trending
                ])
                for by_rep in [list_unique([m.rep for m in trending]) > 1, false]
            ]
        ]) end as is_sorted_in_file
    from stored.trial_limits
),

sifted as (
    select
        * exclude (trending),
        -- Hundreds of far values in one trial are a distinct group, not typing errors.
        case when len([1 for mark in marks if mark = 'far']) between 1 and 300 then [
            {'m': pair[1], 'is_far': pair[2] is not null} for pair in list_zip(measurements, marks)
            if coalesce(pair[2], 'far') = 'far' and abs(pair[1].value - centre) > 2 * reach
        ] end as extremes
    from marked
),

named as (
    select
        *,
        -- This goes through text, because `flatten` crashes DuckDB 1.1.
        string_split(
            string_agg(list_aggregate([e.m.accession for e in extremes if e.is_far], 'string_agg', chr(31)), chr(31))
                over (partition by trait, is_part),
            chr(31)
        ) as far_accessions
    from sifted
),

-- For each accession with a far value, its distance from the centre of each trial, in units of `reach`.
scored as (
    select
        * exclude (far_accessions),
        case when len(far_accessions) > 0 then [
            [
                {'accession': name, 'trial_key': trial_key,
                    'score': (list_median([m.value for m in found if m.accession = name]) - centre) / reach}
                for name in list_distinct([m.accession for m in found])
            ]
            for found in [[m for m in measurements if not m.is_code and list_contains(far_accessions, m.accession)]]
        ][1] end as scores
    from named
),

judged as (
    select
        *,
        list(scores) filter (len(scores) > 0) over (partition by trait, is_part) as scores_by_trial,
        case when is_off_scale then 'units' when is_sorted_in_field or is_sorted_in_file then 'sorted' end
            as trial_kind
    from scored
)

select
    trait, trial_key, is_part, measurements, has_dates, middle, usual, centre, min_value, max_value,
    case when trial_kind is not null or list_count(marks) > 0 then [
        case
            when pair[2] is distinct from 'far' then coalesce(pair[2], trial_kind)
            when extremes is null then trial_kind
            -- A far value is kept if a value within the limits is near it, so that there is no gap.
            when list_bool_or([
                stored.share_of(e.m.value, pair[1].value, centre) >= 0.6 for e in extremes if not e.is_far
            ]) then trial_kind
            -- Keep it if another plot of the accession or two neighbours are extreme. Adjacent zeros are often codes.
            when list_sum([
                case
                    when e.m.accession = pair[1].accession then 2
                    when pair[1].value = 0 then 0
                    when abs(e.m.plot_number::bigint - pair[1].plot_number) <= 2 then 1
                    when abs(e.m.row - pair[1].row) <= 1 and abs(e.m.col - pair[1].col) <= 1 then 1
                end
                for e in extremes
                if e.m.plot_id != pair[1].plot_id and abs(e.m.value - centre) > 3 * reach
                    and stored.share_of(e.m.value, pair[1].value, centre) between 0.25 and 4
            ]) >= 2 then trial_kind
            -- Keep it if the accession is extreme in other trials.
            when stored.is_repeated([
                list_avg([s.score for s in of_trial if s.accession = pair[1].accession and s.trial_key != trial_key])
                    / ((pair[1].value - centre) / reach)
                for of_trial in scores_by_trial
            ]) then trial_kind
            -- Keep it if the other plots of that day are extreme, because a trait may increase over time.
            when pair[1].date is not null and stored.share_of(list_median([
                m.value for m in measurements if m.date = pair[1].date and m.plot_id != pair[1].plot_id
            ]), pair[1].value, centre) between 0.35 and 3 then trial_kind
            else 'outlier'
        end
        -- DuckDB 1.1 can crash when it zips lists of unequal lengths.
        for pair in list_zip(measurements, list_resize(marks, len(measurements)))
    ] end as kinds
from judged;
