-- One row per accession in a passport table. Each field comes from the latest file that fills it.
-- Other columns of the files are in `accession_attributes`.
-- country: Country of origin, as written in the file.
-- latitude: Decimal degrees; south is negative.
-- longitude: Decimal degrees; west is negative.
-- altitude: Metres above sea level.
-- type: Kind of material, such as wild or landrace. MCPD's codes (SAMPSTAT) are converted to words.
-- female: The female parent.
-- male: The male parent.
-- pedigree: The ancestry, as free text.
-- load_id: The latest load that lists the accession, as in `loads`.
create or replace view passports as
with fields as (
    select
        accession,
        max(value) filter (attribute = 'country') as country,
        (max(value) filter (attribute = 'latitude'))::double as latitude,
        (max(value) filter (attribute = 'longitude'))::double as longitude,
        (max(value) filter (attribute = 'altitude'))::double as altitude,
        max(value) filter (attribute = 'type') as type,
        max(value) filter (attribute = 'female') as female,
        max(value) filter (attribute = 'male') as male,
        max(value) filter (attribute = 'pedigree') as pedigree
    from main.passport_attributes
    where attribute in ('country', 'latitude', 'longitude', 'altitude', 'type', 'female', 'male', 'pedigree')
    group by accession
)

select accession, fields.* exclude (accession), load_id
from stored.named_passports
left join fields using (accession);
