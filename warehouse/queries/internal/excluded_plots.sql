-- One row per exclusion and plot that it concerns.
create or replace view stored.excluded_plots as
-- Single plots are listed separately, because a join on plot_id is fast however many are excluded.
select * from stored.standing_exclusions where sample is null and plot_id is not null
union all by name
select rules.* replace (plots.plot_id as plot_id)
from stored.standing_exclusions as rules
inner join stored.named_plots as plots
    on coalesce(rules.accession = plots.accession, true)
    and (rules.trial_name is null or (
        rules.trial_name = plots.trial_name
        and rules.location is not distinct from plots.location
        and rules.year is not distinct from plots.year
        and rules.season is not distinct from plots.season
    ))
where rules.sample is null and rules.plot_id is null;
