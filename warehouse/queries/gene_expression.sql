-- One row per expression matrix, gene and sample with a value.
-- value: The value in the file.
-- normalized: Counts divided by the sample's size factor; in other units, the value itself.
create or replace view gene_expression as
select expression_set, gene, sample, tissue, expression_unit, value, value / size_factor as normalized, load_id
from (
    select load_id, gene, unnest(sample_values) as value, unnest(range(1, len(sample_values) + 1)) as sample_number
    from main.expression_profiles
)
inner join main.expression_samples using (load_id, sample_number)
where value is not null;
