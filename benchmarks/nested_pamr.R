# Nested cross-validation with pamr, outer folds spread over the cores.
suppressMessages({ library(pamr); library(parallel) })
paths <- commandArgs(trailingOnly = TRUE)
given <- jsonlite::read_json(paths[1], simplifyVector = TRUE)
x <- t(given$x)
y <- factor(given$y)
tests <- if (is.matrix(given$tests)) asplit(given$tests, 1) else given$tests

mistakes <- function(test) {
  set.seed(test[1])
  training <- list(x = x[, -test], y = y[-test])
  fit <- pamr.train(training, n.threshold = 30)
  inner <- pamr.cv(fit, training, nfold = 10)
  threshold <- max(inner$threshold[inner$error == min(inner$error)])
  sum(pamr.predict(fit, x[, test], threshold) != y[test])
}

seconds <- system.time(wrong <- mclapply(tests, mistakes, mc.cores = given$cores))[["elapsed"]]
answer <- list(error = sum(unlist(wrong)) / sum(lengths(tests)), seconds = seconds)
jsonlite::write_json(answer, paths[2], auto_unbox = TRUE, digits = NA)
