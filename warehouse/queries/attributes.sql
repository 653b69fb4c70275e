-- One row per attribute: a column of a file that is neither design nor trait.
create or replace view attributes as
select distinct attribute
from stored.plot_attributes
anti join stored.replacements on load_id = replaced_load_id;
