# Usage: lme4.R PLOTS.csv COLUMN FORMULA, where the formula calls COLUMN y.
# Writes variance_components.csv, blups.csv, and the reliable deregressed BLUPs as deregressed.csv.
suppressMessages(library(lme4))
arguments <- commandArgs(trailingOnly = TRUE)
column <- arguments[2]

plots <- read.csv(arguments[1], colClasses = "factor", na.strings = character())
plots$y <- as.numeric(as.character(plots[[column]]))
fit <- lmer(as.formula(arguments[3]), plots, control = lmerControl(calc.derivs = FALSE))

components <- as.data.frame(VarCorr(fit))
variances <- data.frame(term = sub("^Residual$", "residual", components$grp), variance = components$vcov)
effects <- ranef(fit, condVar = TRUE, whichel = "accession")$accession
blups <- data.frame(accession = rownames(effects), blup = effects[, 1], pev = attr(effects, "postVar")[1, 1, ])
reliability <- 1 - blups$pev / variances$variance[variances$term == "accession"]
deregressed <- setNames(data.frame(blups$accession, blups$blup / reliability), c("ID", column))

write.csv(variances, "variance_components.csv", row.names = FALSE)
write.csv(blups, "blups.csv", row.names = FALSE)
write.csv(deregressed[reliability >= 0.1, ], "deregressed.csv", row.names = FALSE)
