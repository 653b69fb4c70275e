-- One row per trait that a dictionary gives a formula. Its values are in `observations` and `plot_values`.
create or replace view derived_traits as
select trait, formula, parts, n_values, problem, load_id
from stored.derived_traits
anti join stored.hidden_loads on load_id = hidden_load_id;
