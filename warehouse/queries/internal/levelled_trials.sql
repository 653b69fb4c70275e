-- One row per numeric trait, trial and level, with the effects of its dates if its plots have unequal dates.
-- The effects are the least-squares fit of value = plot + occasion. Only plots that were measured repeatedly are
-- used, so a harvest that takes three days is not adjusted. Lists are sorted, so that results are reproducible.
-- days: The days with a measurement, as `stored.day_number` gives them; null if no date effects are removed.
-- effects: What to subtract from the values of each of those days.
create or replace macro stored.day_number(date) as coalesce(date - date '1970-01-01', -1000000);

create or replace view stored.levelled_trials as
with dated as (
    select
        trait, is_part, measurements, kinds,
        case when has_dates then list_sort([
            {'plot_id': pair[1].plot_id, 'day': stored.day_number(pair[1].date), 'value': pair[1].value,
                'unit': coalesce(pair[1].unit, '')}
            for pair in list_zip(measurements, list_resize(coalesce(kinds, []), len(measurements)))
            if pair[2] is null or pair[1].acceptance_id is not null
        ]) end as readings
    from stored.screened_trials
),

split as (
    select
        * exclude (readings),
        list_sort(list_distinct([r.day for r in readings])) as days,
        [
            [
                -- A slice would copy all the readings for each plot.
                [readings[j] for j in range(starts[k], coalesce(starts[k + 1], len(readings) + 1))]
                for k in range(1, len(starts) + 1)
            ]
            for starts in [[
                i for i in range(1, len(readings) + 1) if i = 1 or readings[i].plot_id != readings[i - 1].plot_id
            ]]
        ][1] as plots
    from dated
),

linked as (
    select
        * exclude (plots),
        [list_distinct([r.day for r in plot]) for plot in plots] as days_of_plots,
        -- Plants that are each scored once within two weeks, as at flowering, are not repeats.
        case when list_unique([array_to_string([r.day for r in plot], ' ') for plot in plots]) > 1 then [
            plot for plot in plots
            if plot[-1].day - plot[1].day > case when list_unique([r.unit for r in plot]) < len(plot) then 0 else 14 end
        ] end as repeated
    from split
),

counted as (
    select
        * exclude (days_of_plots),
        [list_sum([list_contains(of_plot, d)::integer for of_plot in days_of_plots]) for d in days] as n_plots,
        [
            [list_sum([list_contains(of_plot, d)::integer for of_plot in days_of_repeated]) for d in days]
            for days_of_repeated in [[[r.day for r in plot] for plot in repeated]]
        ][1] as n_repeated
    from linked
),

-- A day with few repeated plots joins the nearest day within three days that has enough, or else the other such days.
merged as (
    select
        *,
        [
            coalesce(list_sort([
                [abs(days[i] - d), i] for i in range(1, len(days) + 1)
                if abs(days[i] - d) <= 3 and n_repeated[i] >= least(20, n_plots[i] / 10)
            ])[1][2], len(days) + 1)
            for d in days
        ] as occasions
    from counted
),

-- A row per repeated plot, with its mean on each occasion.
tabulated as (
    select
        * exclude (repeated),
        range(1, len(days) + 2) as all_occasions,
        [
            means for means in [
                [list_avg([r.value for r in plot if r.occasion = o]) for o in range(1, len(days) + 2)]
                for plot in [
                    [{'occasion': occasions[list_position(days, r.day)], 'value': r.value} for r in readings]
                    for readings in repeated
                ]
            ]
            if list_count(means) > 1
        ] as cells
    from merged
),

transposed as (
    select *, [[means[o] for means in cells] for o in all_occasions] as cells_by_occasion from tabulated
),

-- Backfitting: each round estimates the plots' levels given the dates' effects, and then the effects given the levels.
fitted as (
    select
        * exclude (cells, cells_by_occasion),
        case when len(cells) > 0 then list_reduce(
            [[0::double for o in all_occasions] for step in range(31)],
            lambda last, unused: [
                [list_avg([means[p] - levels[p] for p in range(1, len(levels) + 1)]) for means in cells_by_occasion]
                for levels in [[list_avg([means[o] - last[o] for o in all_occasions]) for means in cells]]
            ][1]
        ) end as by_occasion
    from transposed
),

spread as (
    select *, [by_occasion[o] for o in occasions] as by_day from fitted
)

-- Values are adjusted to the mean of the days on which most plots were measured.
select
    trait, is_part, measurements, kinds,
    case when by_occasion is not null then days end as days,
    [
        [effect - level for effect in by_day]
        for level in [coalesce(list_avg([
            pair[1] for pair in list_zip(by_day, n_plots) if pair[2] >= list_max(n_plots) / 2
        ]), 0)]
    ][1] as effects
from spread;
