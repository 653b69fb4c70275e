// Computes the selection index, which continues the merit of `advance` where there is one.

import { meanOf } from "./data.js";

// Σ weight × score, measured from the mean of the reference accessions. A missing score counts as average.
function weightedSums(terms, size, reference) {
  const sums = new Float64Array(size);
  for (const [weight, scores] of terms) for (let i = 0; weight && i < size; i++) sums[i] += weight * (scores[i] || 0);
  const origin = meanOf(reference.map((i) => sums[i])) || 0;
  return sums.map((sum) => sum - origin);
}

// `advance` predicts each of its traits from all of them, which gives `jointScores`. As long as they all keep a weight,
// the accessions that it ranked start from their merit, and so rank as `advance` would with the present weights.
// Stale merits are not used. Other accessions have their separate scores, and no index if they lack over half of the weight.
export function indexOf({ traits, merits, reference, isStale }, weightOf) {
  const [size, weighted] = [merits.length, traits.filter(weightOf)];
  const [known, total] = [new Float64Array(size), weighted.reduce((sum, trait) => sum + Math.abs(weightOf(trait)), 0)];
  for (const trait of weighted) {
    const weight = Math.abs(weightOf(trait));
    for (let i = 0; i < size; i++) if (!Number.isNaN(trait.scores[i])) known[i] += weight;
  }
  const separate = weighted.map((trait) => [weightOf(trait), trait.scores]);
  const values = weightedSums(separate, size, reference).map((sum, i) => (total && 2 * known[i] >= total ? sum : NaN));

  const isJoint = !isStale && merits.some(Number.isFinite) && traits.every((trait) => !trait.weight || weightOf(trait));
  const changed = traits.filter((trait) => weightOf(trait) !== trait.weight);
  if (isJoint) {
    const changes = changed.map((trait) => [weightOf(trait) - trait.weight, trait.jointScores ?? trait.scores]);
    weightedSums(changes, size, reference).forEach((change, i) => {
      if (Number.isFinite(merits[i])) values[i] = merits[i] + change;
    });
  }
  return {
    values,
    isUsed: total > 0 || isJoint,
    isMerit: isJoint && !changed.length,
    isAsAdvance: isJoint ? changed.every((trait) => trait.jointScores) : weighted.length === 1,
    isPartial: (i) => known[i] < total - 1e-9,
  };
}
