# Usage: glmmtmb.R PLOTS.csv FORMULA DISPFORMULA, where the formulas call the column `value` y.
# Writes the REML criterion and each accession's BLUP, as the mean of its effects over any locations.
suppressMessages(library(glmmTMB))
arguments <- commandArgs(trailingOnly = TRUE)

plots <- read.csv(arguments[1], colClasses = "factor", na.strings = character())
plots$y <- as.numeric(as.character(plots$value))
fit <- glmmTMB(
  as.formula(arguments[2]), plots, dispformula = as.formula(arguments[3]), REML = TRUE,
  control = glmmTMBControl(optCtrl = list(iter.max = 2000, eval.max = 2000))
)

effects <- ranef(fit, condVar = FALSE)$cond$accession
n_locations <- if (ncol(effects) > 1) nlevels(plots$location) else 1
blups <- data.frame(accession = rownames(effects), blup = rowSums(effects) / n_locations)
write.csv(blups, "blups.csv", row.names = FALSE)
write.csv(data.frame(reml_criterion = 2 * fit$fit$objective), "summary.csv", row.names = FALSE)
