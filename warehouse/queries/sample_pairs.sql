-- One row per dataset and pair of samples of one accession, neither excluded. If an accession has more than
-- 10 samples, each is paired with the 3 that have the most calls.
-- sample_1: The sample that comes first in the dataset.
-- sample_2: The other sample.
-- concordance: Share of the compared variants with the same dosage; null if there is none.
-- is_discordant: Whether concordance is below 0.9, over at least 10 variants.
create or replace view sample_pairs as
select
    earlier.dataset,
    earlier.accession,
    earlier.sample as sample_1,
    later.sample as sample_2,
    pairs.n_compared,
    pairs.n_equal / nullif(pairs.n_compared, 0) as concordance,
    pairs.n_compared >= 10 and 10 * pairs.n_equal < 9 * pairs.n_compared as is_discordant
from stored.sample_comparisons as pairs
inner join stored.named_samples as earlier on pairs.load_id = earlier.load_id and pairs.slot_1 = earlier.slot
inner join stored.named_samples as later on pairs.load_id = later.load_id and pairs.slot_2 = later.slot
where earlier.accession = later.accession and not earlier.is_excluded and not later.is_excluded;
