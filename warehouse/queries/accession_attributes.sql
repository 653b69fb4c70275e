-- One row per accession and attribute. The value comes from its passport, or else from its plots if they all agree.
create or replace view accession_attributes as
select accession, attribute, value, load_id
from main.passport_attributes
union all
select accession, attribute, min(value) as value, max(load_id) as load_id
from main.plot_attributes
anti join main.passport_attributes using (accession, attribute)
group by accession, attribute
having min(value) = max(value);
