-- The latest revision of each exclusion that is still in force, with the accession under its main name.
create or replace view stored.standing_exclusions as
select exclusions.* replace (coalesce(synonyms.accession, exclusions.accession) as accession)
from (
    select * from stored.exclusions
    qualify coalesce(revision, 0) = max(coalesce(revision, 0)) over (partition by exclusion_id)
) as exclusions
anti join stored.restorations using (exclusion_id)
left join main.synonyms on exclusions.accession = synonyms.synonym;
