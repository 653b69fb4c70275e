-- One row per dataset, sample and attribute that its file gives, such as its plate or well.
-- attribute: The attribute's name, such as plate, well_row or well_column.
-- value: The attribute's value, as text.
create or replace view sample_attributes as
select samples.dataset, samples.sample, samples.accession, facts.attribute, facts.value
from stored.sample_attributes as facts
inner join stored.named_samples as samples using (load_id, slot);
