-- One row per accession and attribute that is the same in all of the accession's plots.
create or replace view accession_attributes as
select accession, attribute, min(value) as value, max(load_id) as load_id
from main.plot_attributes
group by accession, attribute
having min(value) = max(value);
