# cv.glmnet in each outer fold. Arguments: a JSON file of inputs, and where to write the answer.
suppressMessages(library(glmnet))
paths <- commandArgs(trailingOnly = TRUE)
given <- jsonlite::read_json(paths[1], simplifyVector = TRUE, simplifyMatrix = FALSE)
x <- do.call(rbind, given$x)
y <- given$y

errors_in <- function(test) {
  set.seed(test[1])
  tuned <- cv.glmnet(x[-test, ], y[-test], family = "binomial", alpha = given$alpha,
                     nfolds = 10, type.measure = "deviance")
  sum((predict(tuned, x[test, , drop = FALSE], s = "lambda.min") > 0) != y[test])
}

invisible(glmnet(x[, 1:10], y, family = "binomial"))  # loads what the workers would each load
seconds <- system.time(
  errors <- unlist(parallel::mclapply(given$tests, errors_in, mc.cores = given$cores))
)[["elapsed"]]
jsonlite::write_json(
  list(error = sum(errors) / length(unlist(given$tests)), seconds = seconds),
  paths[2], auto_unbox = TRUE, digits = NA
)
