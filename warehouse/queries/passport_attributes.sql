-- One row per accession and column of its passports, including the fields of `passports`.
-- The latest file that fills a cell is used. Within a file, the row under the main name is preferred.
create or replace view passport_attributes as
select accession, attribute, value, load_id, load_ids
from stored.named_passport_values
qualify row_number() over (
    partition by accession, attribute order by load_id desc, listed_as != accession, listed_as
) = 1;
