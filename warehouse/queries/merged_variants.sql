-- One row per variant of a batch or merged dataset that was recoded or not matched, as given in its source.
-- part: The batch's file, or the name of the dataset that was merged.
-- outcome: If recoded: swapped, complemented or alts_combined. Else strand_flip, ambiguous_strand, ambiguous_indel, other_alleles, other_marker, repeated, unoriented or not_in_all.
-- merged_variant: The name of the variant that has its calls; null if it was left out.
create or replace view merged_variants as
select
    datasets.dataset,
    case when parts.dataset = datasets.dataset then loads.source else parts.dataset end as part,
    original.variant,
    original.chrom,
    original.pos,
    original.ref,
    original.alt,
    listed.outcome,
    listed.is_recoded,
    merged.variant as merged_variant
from stored.merge_variants as listed
inner join stored.current_datasets as datasets on listed.load_id = datasets.load_id
inner join stored.variants as original on listed.part_variant_id = original.variant_id
inner join stored.datasets as parts on original.load_id = parts.load_id
inner join stored.loads on original.load_id = loads.load_id
left join stored.variants as merged on listed.merged_variant_id = merged.variant_id;
