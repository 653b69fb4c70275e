# Fine-maps the last column of panel.csv on the others, with susieR's defaults; writes pips.csv.
panel <- as.matrix(read.csv("panel.csv", colClasses = "numeric"))
fit <- susieR::susie(panel[, -ncol(panel)], panel[, ncol(panel)])
write.csv(data.frame(variant = names(fit$pip), pip = fit$pip), "pips.csv", row.names = FALSE)
