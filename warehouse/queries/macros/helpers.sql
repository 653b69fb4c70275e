-- What the public macros share. A parameter hides a column of its name, so such columns are always qualified.
-- An argument is pasted in as text, and may be a column of the caller, such as `pos`. So it is read only in a CTE
-- without FROM. Anywhere else, it would come to mean the macro's own column of that name.

-- A list, or an error if it is null. A misspelt name would otherwise give no rows, as if that were the answer.
create or replace macro stored.required(items, message) as
case when items is null then error(coalesce(message, 'An argument is null.')) else items end;

-- The same for all spellings of a chromosome, by the rule of `match_chromosomes` in genetics/chromosomes.py.
create or replace macro stored.chromosome_key(chrom) as
case
    when regexp_full_match(chrom, '(?i).*(scaf|contig|random|unplaced|unloc|chrun).*|(n[wt]_|ctg|[up]?tig|un[_.\d]).*')
        then lower(chrom)
    else regexp_replace(lower(chrom), '^(?:.*?chr(?:om(?:osome)?)?|.*\dch|ch|s)?[_. -]?0*(\d+[a-z]?|[a-z]{1,2})$', '\1')
end;

-- A VCF often names a FASTA file instead of its assembly, and such a name excludes nothing.
create or replace macro stored.may_be_one_assembly(of_dataset, of_genes) as
coalesce(
    lower(of_dataset) = regexp_replace(lower(of_genes), '\.(fa|fasta|fna|fas|2bit)(\.b?gz)?$', '')
    or regexp_matches(lower(of_dataset), '\.(fa|fasta|fna|fas|2bit)(\.b?gz)?$'),
    true
);

create or replace macro stored.chromosome_names() as table
select c.load_id, d.assembly, c.chrom as name, stored.chromosome_key(c.chrom) as key
from (select distinct v.load_id, v.chrom from stored.variants as v) as c
inner join stored.current_datasets as d using (load_id);

-- Each dataset's chromosome of this name, or else its only one with another spelling of the name.
create or replace macro stored.chromosomes_named(wanted) as table
with _chromosome as (
    select wanted as typed
),

_found as (
    select c.load_id, c.name
    from stored.chromosome_names() as c
    inner join _chromosome on c.key = stored.chromosome_key(typed)
    qualify c.name = typed or count(*) over (partition by c.load_id) = 1
)

select unnest(stored.required(
    items, 'No dataset has the chromosome ' || (from _chromosome) || '. The view variants lists them.'
), recursive := true)
from (select list(_found) as items from _found);

create or replace macro stored.is_unnamed_cross(wanted_name) as
wanted_name in (select l.offspring from stored.parent_links as l where l.is_unnamed);

-- One row with the main name of an accession, which may be known only as a parent.
create or replace macro stored.accession_named(wanted) as table
with _accession as (
    select wanted as typed
),

_names as (
    select s.synonym as name, s.accession as main_name, 1 as priority from main.synonyms as s
    union all
    select a.accession, a.accession, 2 from (
        select p.accession from stored.named_passports as p
        union all select s.accession from stored.named_samples as s
        union all select p.accession from stored.current_plots as p
        union all select l.parent from stored.parent_links as l
    ) as a
)

select stored.required(
    found, 'There is no accession ' || (from _accession) || '. The view accessions lists them.'
) as main_name
from (select arg_min(main_name, priority) as found from _names where name = (from _accession));

-- The ancestors or the descendants. The limit on generations ends the search in a pedigree that has a cycle.
create or replace macro stored.lineage(wanted, is_upward) as table
with recursive _steps as materialized (
    select
        case when is_upward then offspring else parent end as near,
        case when is_upward then parent else offspring end as far
    from stored.parent_links
),

_reached (name, generation) as (
    select main_name, 0 from stored.accession_named(wanted)
    union
    select far, generation + 1 from _reached inner join _steps on name = near
    where generation < (select least(count(*), 200) from _steps)
)

select name as accession, min(generation) as generation
from _reached
group by name
having min(generation) > 0 and not stored.is_unnamed_cross(name)
order by 2, 1;
