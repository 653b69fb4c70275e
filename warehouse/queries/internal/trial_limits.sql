-- One row per numeric trait, trial and level (plots, or plants), with its measurements and the limits of
-- plausible values. docs/data/suspect-values.md explains the rules.
-- The views of suspect values read their input once and carry it in lists. DuckDB then passes a filter on the
-- trait down to the files, which it does not do through a table expression that is used twice.
-- trial_key: The trial; empty for a table of one value per accession.
-- is_part: Whether the measurements are of plants or subplots.
-- measurements: The measurements that are not excluded, with the positions of their plots.
-- has_dates: Whether the measurements are of more than one day.
-- has_trend: Whether the values follow some order of the plots closely enough to have been sorted.
-- is_ordinal: Whether the trait is declared a score.
-- is_off_scale: Whether the trial is in other units than the rest.
-- middle: The median of the values that are not zero.
-- usual: The value of `middle` in the trait's median trial.
-- centre: The median that limits are measured from; the trait's for a small trial.
-- reach: The distance from the centre to the 90th percentile, which the manual calls the spread.
-- lower_limit: Values under this are far from the rest.
-- upper_limit: Values over this are far from the rest.
-- low_code_limit: A number such as -9 under this is a missing-value code.
-- high_code_limit: A number such as 999 over this is a missing-value code.
-- is_within_limits: Whether every value is within all the limits and the trait's range.
create or replace macro stored.looks_like_code(x) as
    (x < 0 or x >= 99) and x in (-1, -9, -99, -999, -9999, -99999, -9.9, -99.9, -999.9, -9.99, -99.99,
        99, 999, 9999, 99999, 999999, 99.9, 999.9, 9999.9, 99.99, 999.99);

-- A reach is 1.28 SD of a normal distribution. The limit must be far on the log scale too, which protects the long
-- tail of a skewed trait.
create or replace macro stored.far_above(centre, reach, is_signed) as
    greatest(centre + 6 * reach, case when not (is_signed or centre <= 0) then centre * pow(1 + reach / centre, 4.5) end);

create or replace view stored.trial_limits as
with accepted as (
    select trait, plot_id, unit, date, value, min(acceptance_id) as acceptance_id
    from stored.acceptances anti join stored.revocations using (acceptance_id)
    group by trait, plot_id, unit, date, value
),

measured as (
    select
        kept.trait, kept.unit is not null as is_part,
        concat_ws(chr(31), plots.trial_name, plots.location, plots.year, plots.season) as trial_key,
        kept.plot_id, kept.unit, kept.date, kept.value, kept.load_id, kept.line, accepted.acceptance_id,
        plots.accession, plots.rep, plots.row, plots.col,
        coalesce(try_cast(plots.plot as integer), try_cast(regexp_extract(plots.plot, '(\d+)\D*$', 1) as integer))
            as plot_number,
        stored.looks_like_code(kept.value) as is_code
    from stored.kept_observations as kept
    inner join stored.named_plots as plots on kept.plot_id = plots.plot_id
    left join accepted
        on kept.trait = accepted.trait and kept.plot_id = accepted.plot_id and kept.value = accepted.value
        and kept.unit is not distinct from accepted.unit and kept.date is not distinct from accepted.date
    where kept.value is not null
),

-- Plants and plots are summarised separately, as a plot's weight may be the sum over its plants. Zeros are left out
-- of the quantiles, so that a trait that is mostly zero is judged by the values that are not.
summaries as (
    select
        trait, trial_key, is_part,
        list(struct_pack(
            plot_id, unit, date, value, load_id, line, acceptance_id, accession, rep, "row", col, plot_number, is_code
        )) as measurements,
        coalesce(min(date) < max(date) or count(date) < count(*) and count(date) > 0, false) as has_dates,
        count(*) filter (value != 0 and not is_code) as n,
        quantile_disc(value, [0.1, 0.5, 0.9]) filter (value != 0 and not is_code) as quantiles,
        min(value) as smallest, max(value) as largest,
        min(value) filter (not is_code) as smallest_plain, max(value) filter (not is_code) as largest_plain,
        min(value) filter (value > 9) as smallest_over_nine,
        count(*) filter (value = 0) / count(*) as zero_share,
        bool_and(value = floor(value)) as is_whole,
        trial_key != '' and count(*) >= 15 and list_max([
            case when isnan(r) then 0 else abs(r) end for r in [
                corr(least(greatest(value, -1e100), 1e100), coalesce(plot_number, line)) filter (not is_code),
                corr(least(greatest(value, -1e100), 1e100), "row") filter (not is_code),
                corr(least(greatest(value, -1e100), 1e100), col) filter (not is_code)
            ]
        ]) > 0.2 as has_trend
    from measured
    group by trait, trial_key, is_part
),

trials as (
    select
        summaries.*, traits.min_value, traits.max_value, traits.type = 'ordinal' as is_ordinal,
        quantiles[1] as low, quantiles[2] as middle, quantiles[3] as high,
        -- In fewer than ten values, the 10th and 90th percentiles are the extremes themselves.
        n > 10 as is_large,
        n >= 5 and trial_key != '' and low > 0
            and coalesce(middle >= min_value, true) and coalesce(middle <= max_value, true) as has_scale
    from summaries
    left join main.traits using (trait)
),

-- The usual scale is that of the median trial. If there are two equal halves, the one with more values is used.
weighed as (
    select
        *,
        sum(1000000000 + n) filter (has_scale) over (peers order by middle)
            >= sum(1000000000 + n) filter (has_scale) over peers / 2 as is_upper_half
    from trials
    window peers as (partition by trait, is_part)
),

compared as (
    select
        *,
        min(middle) filter (has_scale and is_upper_half) over peers as usual,
        median(high / low) filter (has_scale) over peers as usual_width,
        median(zero_share) over peers as usual_zero_share,
        median(is_whole::integer) over peers >= 0.5 as is_usually_whole,
        median(ln(case when has_scale then middle end)) over peers as log_middle,
        mad(ln(case when has_scale then middle end)) over peers as log_spread,
        count(*) filter (has_scale) over peers as n_trials,
        coalesce(min(low) over peers < 0, false) as is_signed,
        greatest(middle / usual, usual / middle) as ratio,
        coalesce(has_scale and ratio >= 7 and ratio >= 2.5 * usual_width
            -- With many trials, allow for the variation among correct ones, such as from plot size.
            and (n_trials < 10 or ln(ratio) > 5 * log_spread)
            -- Small counts and traits with many zeros vary tenfold with the pressure of a disease.
            and not (is_whole and is_usually_whole and least(middle, usual) < 10)
            and (ratio >= 50 or (
                greatest(zero_share, usual_zero_share) < 0.1
                -- A change of unit keeps the relative spread, which a drought or an epidemic does not.
                and ln(high / low) between ln(usual_width) / 2 and ln(usual_width) * case when middle < usual then 1.3 else 2 end
            )), false) as is_off_scale
    from weighed
    window peers as (partition by trait, is_part)
),

-- A small trial uses the statistics of the trait's correct trials. They also widen a trial's narrow limits.
pooled as (
    select
        *,
        sum(n) over peers as n_pooled,
        median(middle) filter (not is_off_scale) over peers as trait_middle,
        quantile_disc(case when is_large then high else middle end, 0.9) filter (not is_off_scale) over peers as trait_high,
        quantile_disc(case when is_large then low else middle end, 0.1) filter (not is_off_scale) over peers as trait_low,
        median((high - middle) / case when is_signed then 1 else middle end) filter (is_large) over peers as usual_reach,
        median(zero_share) over peers as trait_zero_share,
        -- Whole numbers up to 9, with none from 10 to 21, are scores. A larger one may be a digit typed twice.
        bool_and(is_whole) over peers and min(smallest_over_nine) over peers > 21 and n_pooled >= 50
            and max(high) over peers <= 5 and min(smallest_plain) over peers >= 1 as is_score,
        min(smallest_plain) over peers as trait_smallest, max(largest_plain) over peers as trait_largest
    from compared
    window peers as (partition by trait, is_part)
),

limits as (
    select
        *,
        case when is_large then middle else trait_middle end as centre,
        case when is_large or n_pooled >= 20 then nullif(greatest(
            case when is_large then high else trait_high end - centre, usual_reach * case when is_signed then 1 else centre end, is_whole::integer
        ), 0) end as reach
    from pooled
),

bounded as (
    select
        *,
        greatest(reach, centre - case when is_large then low else trait_low end) as low_reach,
        case
            when is_score then 21
            -- A value that is common in other trials is never far.
            when reach is not null then greatest(
                stored.far_above(centre, reach, is_signed),
                case when not is_off_scale then trait_high + abs(trait_high) / 2 end
            )
        end as upper_limit,
        case
            when reach is null then null
            when is_signed then least(centre - 6 * low_reach, trait_low - abs(trait_low) / 2)
            when greatest(zero_share, trait_zero_share) >= 0.1 then least(centre - 6 * low_reach, -reach)
            else least(centre - 5 * low_reach, case when is_off_scale then centre else trait_low end / 2)
        end as lower_limit,
        -- A code must be separated from the other values by a gap. A dictionary's bound takes priority.
        case when min_value is null and trait_smallest is not null then greatest(lower_limit, least(
            3 * coalesce(smallest_plain, trait_smallest), 3 * trait_low,
            -- -1 is a code only if the trait stays well above zero.
            case when trait_smallest > 0 and centre - 3 * low_reach > 0 then 0 else -1 end
        )) end as low_code_limit,
        case when max_value is null and trait_largest is not null then least(upper_limit, greatest(
            2.2 * coalesce(largest_plain, trait_largest), 2.2 * trait_high,
            -- In a long tail, 99 can be a real value.
            least(coalesce(stored.far_above(centre, reach / 2, is_signed), 500), 500)
        )) end as high_code_limit
    from limits
)

select
    trait, trial_key, is_part, measurements, has_dates, has_trend, is_ordinal, is_off_scale, middle, usual, centre, reach,
    min_value, max_value, lower_limit, upper_limit, low_code_limit, high_code_limit,
    coalesce(smallest >= greatest(min_value, lower_limit, low_code_limit), true)
        and coalesce(largest <= least(max_value, upper_limit, high_code_limit), true) as is_within_limits
from bounded;
