# Cross-validation of a 500-tree forest with ranger, folds spread over the cores.
suppressMessages({ library(ranger); library(parallel) })
paths <- commandArgs(trailingOnly = TRUE)
given <- jsonlite::read_json(paths[1], simplifyVector = TRUE)
x <- matrix(readBin(given$file, "double", file.size(given$file) / 8), nrow = length(given$y))
colnames(x) <- paste0("g", seq_len(ncol(x)))
y <- factor(given$y)
tests <- if (is.matrix(given$tests)) asplit(given$tests, 1) else given$tests

mistakes <- function(fold) {
  test <- tests[[fold]]
  fit <- ranger(x = x[-test, ], y = y[-test], num.threads = 1, oob.error = FALSE, seed = fold)
  sum(predict(fit, x[test, , drop = FALSE], num.threads = 1)$predictions != y[test])
}

seconds <- system.time(wrong <- mclapply(seq_along(tests), mistakes, mc.cores = given$cores))
answer <- list(error = sum(unlist(wrong)) / sum(lengths(tests)), seconds = seconds[["elapsed"]])
jsonlite::write_json(answer, paths[2], auto_unbox = TRUE, digits = NA)
