"""One module per analysis. The catalogue holds strings, so that listing analyses imports none of them."""

import importlib

from warehouse.errors import UsageError, suggestion
from warehouse.schema.analysis import Analysis

# Each comes after those whose results it can read.
CATALOGUE = {
    "spatial": ("trials.spatial", "Fit each trial's field trend, and map it before and after."),
    "describe": ("trials.describe", "Describe a trait's values by trial, and flag outliers."),
    "anova": ("trials.anova", "Test genotype, environment and their interaction; rate each trial."),
    "blue": ("trials.blue", "Estimate each accession's mean, in each environment and across them."),
    "blup": ("trials.blup", "Predict each accession's genetic value from its plots."),
    "correlation": ("trials.correlation", "Correlate traits, and each trait's environments."),
    "stability": ("interaction.stability", "Regress each accession on its environments (Finlay-Wilkinson)."),
    "ammi": ("interaction.ammi", "Split the interaction of accessions and environments into axes."),
    "gge": ("interaction.gge", "Show which accession wins where, in a GGE biplot."),
    "gain": ("interaction.gain", "Estimate genetic gain by year."),
    "impute": ("imputation.impute", "Fill in missing calls, as a new dataset, and measure the accuracy."),
    "prune": ("diversity.prune", "Make a named set of SNPs in low LD, which analyses take as --snps."),
    "gwas": ("association.gwas", "Test each SNP against a trait."),
    "permute": (
        "scans.permute",
        "Find a scan's significance threshold by permutations that respect kinship.",
    ),
    "farmcpu": ("scans.farmcpu", "Scan with FarmCPU, which fits other loci as covariates."),
    "meta": ("scans.meta", "Combine scans of environments or populations, and find G×E loci."),
    "replicate": ("scans.replicate", "Test one scan's hits in another, and stack their Manhattan plots."),
    "partition": ("scans.partition", "Split genetic variance among chromosomes, regions or sets of SNPs."),
    "epistasis": ("scans.epistasis", "Test pairs of SNPs for interaction."),
    "ld": ("linkage.ld", "Compute linkage disequilibrium, its decay, and recombination rates."),
    "locus": ("linkage.locus", "Look closely at hits: LD, genotype means, credible sets and carriers."),
    "effects": ("genes.effects", "Work out each variant's consequence for genes and proteins."),
    "candidates": ("genes.candidates", "List the genes near hits, with functions, effects and expression."),
    "sequences": ("proteins.sequences", "Spell out each accession's coding sequence and protein for a gene."),
    "phylogeny": ("proteins.phylogeny", "Align alleles or homologues, and build their trees."),
    "protein": ("proteins.protein", "Draw a protein's membrane segments, conservation and mutations."),
    "kasp": ("assays.kasp", "Write a KASP order sheet, with flanks and masked neighbours."),
    "assay": ("assays.assay", "Judge returned KASP calls: call rate, agreement and prediction."),
    "predict": ("prediction.predict", "Predict breeding values from markers (GBLUP), with their accuracy."),
    "select": ("prediction.select", "Rank parents and crosses by an index over traits."),
    "kinship": ("diversity.kinship", "Compute the genomic relationship of each pair of accessions."),
    "distance": ("diversity.distance", "Compute distances between accessions, on traits, markers or both."),
    "cluster": ("diversity.cluster", "Cluster accessions, and compare distances and linkages."),
    "tree": ("diversity.tree", "Build a neighbour-joining tree."),
    "mantel": ("diversity.mantel", "Test whether stored distances agree."),
    "pca": ("diversity.pca", "Find the principal components of genotypes or traits."),
    "ancestry": ("diversity.ancestry", "Estimate admixture proportions, and how many populations there are."),
    "markers": ("diversity.markers", "Describe the markers, by chromosome and by group."),
    "diversity": ("diversity.indices", "Compute Shannon's, Simpson's and Pielou's indices by group."),
    "fst": ("diversity.fst", "Measure how groups differ: Fst, AMOVA and fixed differences."),
    "sweeps": ("diversity.sweeps", "Scan windows of the genome for selective sweeps."),
    "duplicates": ("curation.duplicates", "Find identical clones, and propose a unique panel."),
    "core": ("curation.core", "Pick a core collection of a given size."),
    "parentage": ("curation.parentage", "Check recorded pedigrees against Mendelian errors."),
    "map": ("geography.map", "Map accessions, and summarize them by country or another attribute."),
}


def find_analysis(name: str) -> Analysis:
    if name not in CATALOGUE:
        raise UsageError(f"There is no analysis {name!r}.", fix=suggestion(name, CATALOGUE, "analyses"))
    analysis: Analysis = importlib.import_module(f"{__name__}.{CATALOGUE[name][0]}").ANALYSIS
    return analysis
