"""Where each analysis goes in the report, under what heading, and how to read it."""

from typing import NamedTuple


class Entry(NamedTuple):
    heading: str
    reading: str


SECTIONS = {
    "quality": "Quality",
    "trials": "Trials",
    "selection": "Selection",
    "diversity": "Diversity",
    "gwas": "GWAS",
    "genes": "Genes",
}
GUIDE = {
    "quality": {
        "markers": Entry(
            "Markers",
            "Markers should cover every chromosome without long gaps; many rare alleles, or more "
            "heterozygotes than expected, can point to errors of calling.",
        ),
        "impute": Entry(
            "Imputation",
            "Known calls were hidden and then filled in: imputation helps as far as its concordance beats "
            "the baseline, and it is least sure of rare alleles.",
        ),
        "prune": Entry(
            "Pruned SNP sets",
            "These SNPs are only weakly correlated with their neighbours, so that no stretch of the genome "
            "counts many times in an analysis that uses the set.",
        ),
        "duplicates": Entry(
            "Duplicates",
            "Accessions of one group are so alike that they are probably one clone under several names; "
            "the histogram should show a gap between such pairs and all others.",
        ),
        "parentage": Entry(
            "Parentage",
            "A true parent leaves almost no Mendelian errors in its offspring; where a recorded parent "
            "leaves many, look at the likeliest parent instead.",
        ),
    },
    "trials": {
        "blup": Entry(
            "Genetic values (BLUPs)",
            "A BLUP is how far above or below the mean an accession is expected to be, in the trait's "
            "units; trust it more the nearer its reliability is to 1.",
        ),
        "anova": Entry(
            "Heritability and analysis of variance",
            "Heritability is the share of the differences between accession means that is genetic; in a "
            "trial, two accessions differ if their means are further apart than the LSD.",
        ),
        "describe": Entry(
            "Trait values and outliers",
            "The plots show how values spread overall and in each trial; check flagged values against the "
            "field book, as all but impossible ones stay in every analysis until they are excluded.",
        ),
        "blue": Entry(
            "Adjusted means (BLUEs)",
            "A BLUE is an accession's mean corrected for the trial design; it is not shrunk, so an extreme "
            "one that rests on few plots may be luck.",
        ),
        "spatial": Entry(
            "Field trends",
            "Patches in a field map come from the field, not the accessions; where heritability rises once "
            "the trend is fitted, the correction is worth using.",
        ),
        "correlation": Entry(
            "Correlations",
            "Near +1 or −1, selecting for one trait tends to move the other; between environments, a low "
            "correlation means that they rank accessions differently.",
        ),
        "stability": Entry(
            "Stability",
            "An accession with a slope above 1 responds more than most to the environment, and one with a "
            "slope below 1 changes less; judge the slope together with the mean.",
        ),
        "ammi": Entry(
            "Interaction with environments (AMMI)",
            "Accessions near zero on the interaction axes behave alike everywhere; one that lies the same "
            "way as an environment has higher values there than its mean suggests.",
        ),
        "gge": Entry(
            "Which accession wins where (GGE)",
            "The accession at a corner of the polygon is predicted to win in the environments of its "
            "sector; trust that only as far as the two axes explain the variation.",
        ),
        "gain": Entry(
            "Genetic gain",
            "The slope is the change per year in the trait's units; if its interval includes zero, the "
            "data do not show a trend.",
        ),
    },
    "selection": {
        "select": Entry(
            "Parents and crosses",
            "Merit adds up the traits by the weights that were chosen, so higher is better; a cross is "
            "expected to give the mean of its parents.",
        ),
        "predict": Entry(
            "Genomic predictions",
            "A breeding value (GEBV) is predicted from markers, also for accessions never grown; the "
            "predictive ability says how well that worked for accessions left out of training.",
        ),
    },
    "diversity": {
        "pca": Entry(
            "Principal components",
            "Accessions that lie close together are alike, and separate clouds are groups; each axis says "
            "what share of the variation it shows.",
        ),
        "ancestry": Entry(
            "Ancestry",
            "Each bar is an accession, coloured by the share of its genome from each ancestral population; "
            "a bar of several colours suggests admixture.",
        ),
        "cluster": Entry(
            "Clusters",
            "Accessions that join early in the tree are alike; a silhouette near 1 means a clear cluster, "
            "and one near 0 that the division is arbitrary.",
        ),
        "tree": Entry(
            "Neighbour-joining tree",
            "The length of the path between two accessions stands for their distance; the order of the "
            "tips means nothing.",
        ),
        "kinship": Entry(
            "Kinship",
            "Kinship is about 0 for an average pair of this panel; it is near 0.5 for full sibs and 1 for "
            "identical clones, and up to twice that among inbred lines.",
        ),
        "distance": Entry(
            "Distances",
            "The smaller the distance, the more alike two accessions are; blocks along the diagonal of the "
            "heat map are groups.",
        ),
        "mantel": Entry(
            "Agreement of distances (Mantel)",
            "An r near 1 means that two distances tell the same story, and one near 0 that neither can "
            "stand in for the other, however small the p-value.",
        ),
        "diversity": Entry(
            "Diversity indices",
            "Higher Shannon and Simpson indices mean more diversity, and a Pielou index near 1 that the "
            "classes are equally common.",
        ),
        "fst": Entry(
            "Differences between groups (Fst)",
            "Fst is near 0 if groups have the same allele frequencies, and 1 if they share no alleles; "
            "above about 0.15 they differ a lot.",
        ),
        "sweeps": Entry(
            "Selective sweeps",
            "Where the target group has both lost diversity and moved away from the reference group, it "
            "may have been selected; drift can leave the same mark.",
        ),
        "core": Entry(
            "Core collection",
            "The entries are chosen to stand for the whole collection; a good core beats most random sets "
            "of its size on the measure that it was chosen for.",
        ),
        "map": Entry(
            "Maps",
            "Accessions are drawn where their passports place them; the mean of a group with few "
            "accessions says little about its region.",
        ),
    },
    "gwas": {
        "gwas": Entry(
            "Genome scans",
            "Each dot is a SNP, and a peak above a threshold marks a region linked to the trait; in the QQ "
            "plot, dots should follow the line until the true signals leave it.",
        ),
        "permute": Entry(
            "Thresholds by permutation",
            "Scans of shuffled data show how high a peak gets by chance alone; a peak above this threshold "
            "is significant across the whole genome.",
        ),
        "farmcpu": Entry(
            "FarmCPU scans",
            "Each SNP is tested with the other loci fitted, so a locus shows as one dot, not a peak; trust "
            "most those that the ordinary scan supports.",
        ),
        "locus": Entry(
            "Loci in detail",
            "SNPs in strong LD with the lead mark the stretch that probably holds the cause; the genotype "
            "plots show what each allele goes with.",
        ),
        "meta": Entry(
            "Combined scans",
            "A peak of the combined effect is a locus that the scans share; a peak of heterogeneity is one "
            "whose effect differs between them.",
        ),
        "replicate": Entry(
            "Replication",
            "A hit is confirmed if another scan finds it with an effect in the same direction; that counts "
            "for less if the two scans share accessions.",
        ),
        "partition": Entry(
            "Variance by part of the genome",
            "A part that explains much more of the variance than its share of the SNPs probably holds "
            "large loci; mind the standard errors.",
        ),
        "epistasis": Entry(
            "Interactions between SNPs",
            "In a significant pair, the effect of one SNP depends on the genotype at the other; distrust "
            "pairs that carry a caution or rest on few accessions.",
        ),
        "ld": Entry(
            "Linkage disequilibrium",
            "The distance over which r² falls off says how far from a peak its gene may lie, and how "
            "dense markers need to be.",
        ),
    },
    "genes": {
        "candidates": Entry(
            "Candidate genes",
            "These genes lie near a hit; a fitting function, a changed protein or expression in the right "
            "tissue makes one likelier, but none of these proves it.",
        ),
        "effects": Entry(
            "Effects of variants",
            "A variant of high impact probably breaks a protein, and one of moderate impact changes it; "
            "these are predictions from the gene models.",
        ),
        "sequences": Entry(
            "Alleles of a gene",
            "Accessions are grouped by their sequence of the gene; the groups' trait means are not "
            "corrected for kinship, so family can explain a difference too.",
        ),
        "phylogeny": Entry(
            "Gene trees",
            "Sequences joined by short branches are alike; distrust a branch whose support is low.",
        ),
        "protein": Entry(
            "Proteins",
            "A mutation is likelier to matter where the residue is conserved among homologues, or lies in "
            "a membrane segment.",
        ),
        "kasp": Entry(
            "KASP orders",
            "Each row is a marker to order, with its two alleles in brackets; one with warnings is likelier "
            "to fail in the laboratory.",
        ),
        "assay": Entry(
            "KASP results",
            "A marker is fit for selection if nearly all samples are called, the calls agree with earlier "
            "genotypes, and its classes differ in the trait.",
        ),
    },
}
