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

# For an rr() term, ranef() gives the factors' scores, so the effects are taken from the report.
terms <- fit$modelInfo$reTrms$cond
groups <- terms$flist[attr(terms$flist, "assign")]
widths <- lengths(terms$cnms)
effects <- split(fit$obj$report(fit$fit$parfull)$b, rep(seq_along(widths), widths * sapply(groups, nlevels)))
means <- sapply(which(names(widths) == "accession"), function(i) colMeans(matrix(effects[[i]], widths[i])))
blups <- data.frame(accession = levels(terms$flist$accession), blup = rowSums(means))
write.csv(blups, "blups.csv", row.names = FALSE)
write.csv(data.frame(reml_criterion = 2 * fit$fit$objective), "summary.csv", row.names = FALSE)
