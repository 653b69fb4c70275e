// Names the SNP under the pointer in a Manhattan plot, and opens the locus of a peak.

const REACH = 14; // pixels from the pointer to a dot
const PEAK_WIDTH = 40; // ten-thousandths of the image, from a dot to the lead of its peak
const tip = document.getElementById("tip");
const dialog = document.getElementById("locus");
const placeOf = (snp) => (snp.pos ? `${snp.chrom}:${whole(snp.pos)}` : "unplaced");

function nearestPoint(points, box, event) {
  const [xs, ys] = [valuesOf(points, "x"), valuesOf(points, "y")];
  let [best, minDistance] = [-1, REACH * (event.pointerType === "touch" ? 2 : 1)];
  for (let i = 0; i < points.length; i++) {
    const dx = box.left + (xs[i] * box.width) / 1e4 - event.clientX;
    const distance = Math.hypot(dx, box.top + (ys[i] * box.height) / 1e4 - event.clientY);
    if (distance < minDistance) [best, minDistance] = [i, distance];
  }
  return best < 0 ? null : rowAt(points, best);
}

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

async function watchScan(figure) {
  if (figure.dataset.state) return;
  figure.dataset.state = "loading";
  const [points, allLeads] = await Promise.all([unpack(figure.querySelector("script")), part("leads")]);
  const xs = new Map(valuesOf(points, "variant").map((name, index) => [name, valuesOf(points, "x")[index]]));
  const leads = rowsWhere(allLeads, "run_id", Number(figure.dataset.scan));
  for (const lead of leads) lead.x = xs.get(lead.variant);
  const picture = figure.querySelector(".picture");
  const ring = picture.appendChild(make("span", { className: "ring", hidden: true }));

  function point(event) {
    const snp = nearestPoint(points, picture.getBoundingClientRect(), event);
    const lead = snp && leadOf(snp, leads);
    tip.hidden = ring.hidden = !snp;
    picture.classList.toggle("peak", Boolean(lead));
    if (!snp) return null;
    Object.assign(ring.style, { left: `${snp.x / 100}%`, top: `${snp.y / 100}%` });
    tip.replaceChildren(
      make("div", {}, make("strong", {}, snp.variant), " ", figure.querySelector(".stale") && staleBadge()),
      make("div", {}, `${placeOf(snp)} · −log₁₀ p ${snp.neg_log10_p.toFixed(2)}`),
      lead ? make("div", {}, `Click for the locus of ${lead.variant}`) : "",
    );
    const left = Math.max(4, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20));
    Object.assign(tip.style, { left: `${left}px`, top: `${Math.max(4, event.clientY - tip.offsetHeight - 14)}px` });
    return lead;
  }

  picture.onpointermove = point;
  picture.onpointerleave = () => (tip.hidden = ring.hidden = true);
  picture.onclick = (event) => {
    const lead = point(event);
    if (lead) openLocus(lead.run_id, lead.variant);
  };
  figure.dataset.state = "ready";
}

async function openLocus(scan, variant) {
  const [leads, genes, means] = await Promise.all(["leads", "genes", "means"].map(part));
  const ofLead = (data) => rowsWhere(data, "variant", variant).filter((row) => row.run_id === scan);
  const [[lead], nearest] = [ofLead(leads), ofLead(genes)];
  if (!lead) {
    location.hash = `run-${scan}`;
    return;
  }
  const plots = [...document.querySelectorAll(`figure[data-of-scan="${scan}"]`)];
  const region = plots.find((figure) => figure.dataset.kind === `region-${variant}`);
  const quiet = (text) => make("p", { className: "quiet" }, text);
  const geneColumns = ["gene", "symbol", "distance", "description", "consequence", "top_tissue"];
  const close = make("button", { type: "button", className: "close", onclick: () => dialog.close() }, "Close");
  const about = [
    ["Position", placeOf(lead)],
    ["−log₁₀ p", `${real(lead.neg_log10_p)} (${lead.threshold === "fdr" ? "FDR" : lead.threshold})`],
    ["−log₁₀ p given the stronger loci", lead.step ? real(lead.conditional_neg_log10_p) : "–"],
    [`Effect ${lead.effect_per}`, `${real(lead.effect)} ± ${real(lead.se)}`],
    [`Frequency of ${lead.effect_allele}`, real(lead.effect_allele_frequency)],
    ["Favourable allele", lead.favourable_allele ?? "not known"],
    ["SNPs in the clump", whole(lead.n_snps)],
    ["Their span", lead.start_pos ? `${whole(lead.start_pos)}–${whole(lead.end_pos)}` : "–"],
  ];
  const content = make(
    "div",
    {},
    close,
    make("h3", {}, `${variant}, a locus of ${lead.result} `, lead.stale && staleBadge()),
    lead.threshold === "suggestive" && make("p", { className: "notice warning" }, "This peak is not significant."),
    facts(about),
    region ? region.cloneNode(true) : quiet("The report has no regional plot of this locus. warehouse run locus draws them."),
    make("h4", {}, "Genes"),
    nearest.length
      ? tableView(tableOf(nearest, geneColumns, genes), `genes near ${variant}`)
      : quiet("None are listed. With gene models loaded, warehouse run candidates lists them."),
    nearest.length < lead.n_genes && quiet(`These are the nearest ${nearest.length} of ${whole(lead.n_genes)} genes.`),
    ofLead(means).length > 0 && make("h4", {}, "Means by genotype, not adjusted for kinship"),
    ofLead(means).length > 0 && tableView(tableOf(ofLead(means), ["genotype", "n_accessions", "mean_value"], means), variant),
  );
  dialog.replaceChildren(content);
  tip.hidden = true;
  if (!dialog.open) dialog.showModal();
}

dialog.onclick = (event) => event.target === dialog && dialog.close();
addEventListener("scroll", () => (tip.hidden = true), { passive: true });
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-lead]");
  if (!link) return;
  event.preventDefault();
  openLocus(Number(link.dataset.scan), link.dataset.lead);
});
