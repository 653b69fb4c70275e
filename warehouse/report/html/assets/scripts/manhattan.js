// Names the SNP under the pointer in a Manhattan plot, and opens the locus of a peak.

import { part, rowAt, rowsWhere, unpack, valuesOf } from "./data.js";
import { addressOf, make } from "./dom.js";
import { placeOf } from "./format.js";
import { hideTip, nearestDot, showTip } from "./tip.js";

const PEAK_WIDTH = 40; // ten-thousandths of the image, from a dot to the lead of its peak
const narrow = matchMedia("(max-width: 700px)");

// Finds a dot's lead SNP: the dot itself, or else the strongest lead whose clump spans it or that lies above it.
function leadOf(snp, leads) {
  const isAbove = (lead) => lead.pos && lead.chrom === snp.chrom && snp.neg_log10_p >= lead.neg_log10_p / 2;
  const spans = (lead) => lead.chrom === snp.chrom && snp.pos && lead.start_pos <= snp.pos && snp.pos <= lead.end_pos;
  return (
    leads.find((lead) => lead.variant === snp.variant) ??
    leads.find(spans) ??
    leads.find((lead) => isAbove(lead) && Math.abs(lead.x - snp.x) <= PEAK_WIDTH)
  );
}

export async function watchScan(figure) {
  const [points, allLeads] = await Promise.all([unpack(figure.querySelector("script")), part("leads")]);
  const [names, xs, ys] = ["variant", "x", "y"].map((name) => valuesOf(points, name));
  const leads = rowsWhere(allLeads, "run_id", Number(figure.dataset.scan));
  for (const lead of leads) lead.x = xs[names.indexOf(lead.variant)];
  const picture = figure.querySelector(".picture");
  const ring = picture.appendChild(make("span", { className: "ring", hidden: true }));

  function leave() {
    ring.hidden = true;
    hideTip();
  }

  function point(event) {
    const index = nearestDot(event, picture, points.length, (i) => [xs[i] / 1e4, ys[i] / 1e4]);
    const snp = index < 0 ? null : rowAt(points, index);
    const lead = snp && leadOf(snp, leads);
    picture.classList.toggle("peak", Boolean(lead));
    leave();
    if (!snp) return {};
    ring.hidden = false;
    Object.assign(ring.style, { left: `${snp.x / 100}%`, top: `${snp.y / 100}%` });
    const about = `${placeOf(snp)} · −log₁₀ p ${snp.neg_log10_p.toFixed(2)}${figure.querySelector(".stale") ? " (stale)" : ""}`;
    showTip(event, snp.variant, about, lead && `Click for the locus of ${lead.variant}`);
    return { snp, lead };
  }

  // On a phone the dots are too close to aim at, so the first tap enlarges the plot around the finger.
  function enlarge(event) {
    const share = (event.clientX - picture.getBoundingClientRect().left) / picture.offsetWidth;
    figure.classList.add("enlarged");
    picture.parentElement.scrollLeft = share * picture.offsetWidth - picture.parentElement.offsetWidth / 2;
    leave();
  }

  picture.onpointermove = point;
  picture.onpointerleave = leave;
  picture.onclick = (event) => {
    if (narrow.matches && !figure.classList.contains("enlarged")) return enlarge(event);
    const { snp, lead } = point(event);
    if (lead) location.hash = addressOf("locus", lead.variant, lead.result);
    if (!snp) figure.classList.remove("enlarged");
  };
}
