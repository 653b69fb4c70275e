# LOCO score test of hcn in phenotypes.tsv against genotypes.bed.
suppressMessages(library(gaston))
setThreadOptions(as.integer(Sys.getenv("CORES")))

genotypes <- read.bed.matrix("genotypes", verbose = FALSE)
standardize(genotypes) <- "p"
y <- read.delim("phenotypes.tsv")$hcn

# Each chromosome's Z'Z is computed once and subtracted from their sum. GRM divides it by SNPs - 1.
parts <- lapply(split(seq_len(ncol(genotypes)), genotypes@snps$chr), function(snps) genotypes[, snps])
products <- lapply(parts, function(part) GRM(part, autosome.only = FALSE) * (ncol(part) - 1))
total <- Reduce(`+`, products)
scans <- Map(function(part, product) {
  kinship <- (total - product) / (ncol(genotypes) - ncol(part))
  association.test(part, y, method = "lmm", test = "score", K = kinship, verbose = FALSE)
}, parts, products)
write.table(do.call(rbind, scans), "results.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
