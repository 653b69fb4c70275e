# Rscript metafor.R metafor-input.txt > metafor-output.txt
suppressMessages(library(metafor))
writeLines(paste("# metafor", packageVersion("metafor")))
rows <- as.matrix(read.table(commandArgs(TRUE)[1]))
for (i in 5:nrow(rows)) {
  id <- which(!is.na(rows[i, 1:4])); y <- rows[i, id]; s <- rows[i, 4 + id]; v <- rows[id, id] * outer(s, s)
  a <- rma(y, sei = s, method = "EE"); b <- rma(y, sei = s, method = "DL"); f <- rma.mv(y, v)
  d <- rma.mv(y, v, random = ~ 1 | id, sigma2 = rows[i, 9])
  plain <- c(a$b, a$se, a$QE, b$I2 / 100, b$tau2, b$b, b$se)
  writeLines(paste(c(plain, f$b, f$se, f$QE, d$b, d$se, a$QEp), collapse = " "))
}
