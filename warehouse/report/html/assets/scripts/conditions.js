// Reads a condition on numbers as a user types it: >=8, 5..9, >105% of checks, best 10%, lowest 20.

const NUMBER = String.raw`([+-]?(?:\d{1,3}(?:,\d{3})+(?:\.\d*)?|\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)`;
const LIMIT = new RegExp(`^(<=|>=|<|>|=)?${NUMBER}(%|%ofchecks)?$`);
const RANGE = new RegExp(String.raw`^${NUMBER}(?:\.\.|to|–)${NUMBER}$`);
const END = /^(best|top|worst|bottom|highest|lowest)(\d+\.?\d*)(%)?$/;
const COMPARISONS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
};

export const plainSigns = (text) => text.replaceAll("−", "-").replaceAll("≥", ">=").replaceAll("≤", "<=");
const numberOf = (text) => Number(text.replaceAll(",", ""));

// Returns { test } or { problem }. A missing value passes no test.
// `scale` has the `values`, and where they apply `better`, `unit`, `checkMean` and `hasShares`.
// If its values are rounded, its `order` rises with the exact ones; a test that `isOfOrder` then takes those numbers.
export function readCondition(text, scale) {
  const typed = plainSigns(text).toLowerCase().replace(/\s/g, "");
  const [limit, range, end] = [LIMIT, RANGE, END].map((pattern) => typed.match(pattern));
  if (end) return fromEnd(end, scale);
  if (range) {
    const [low, high] = range
      .slice(1)
      .map(numberOf)
      .sort((a, b) => a - b);
    return where((value) => low <= value && value <= high);
  }
  if (!limit) return { problem: "Type a condition such as >8.5, 5..9, >105% or best 10%." };
  const [, sign = "=", digits, share] = limit;
  const number = numberOf(digits);
  const problem = share && shareProblem(number, share, scale);
  const bound = share ? (number / 100) * scale.checkMean : number;
  return problem ? { problem } : where((value) => COMPARISONS[sign](value, bound));
}

const where = (test) => ({ test: (value) => Number.isFinite(value) && test(value) });

function shareProblem(number, share, { checkMean, hasShares, unit }) {
  if (share === "%" && /%|percent/i.test(unit)) return `Type ${number} for the unit, or ${number}% of checks.`;
  if (!Number.isFinite(checkMean)) return "No check has a value of this.";
  return hasShares || number === 100 ? null : "On this scale, the only share of the checks with a meaning is 100%.";
}

// Values that tie with the last one are kept.
function fromEnd([, word, amount, isShare], { values, order = values, better }) {
  const sorted = Float64Array.from(order.filter(Number.isFinite)).sort();
  const size = Math.min(sorted.length, Math.ceil(isShare ? (sorted.length * amount) / 100 : Number(amount)));
  const isBest = word === "best" || word === "top";
  if (!better && (word === "best" || word === "worst"))
    return { problem: "No direction is declared: type highest or lowest." };
  const isHigh = word === "highest" || (word !== "lowest" && isBest === (better !== "lower"));
  const passes = (value) => (isHigh ? value >= sorted[sorted.length - size] : value <= sorted[size - 1]);
  return { ...where(passes), isOfOrder: true };
}
