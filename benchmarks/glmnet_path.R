# glmnet's path at a tight threshold. Arguments: a JSON file of inputs, and where to write it.
suppressMessages(library(glmnet))
glmnet.control(fdev = 0, devmax = 1, mxitnr = 1000)
paths <- commandArgs(trailingOnly = TRUE)
given <- jsonlite::read_json(paths[1], simplifyVector = TRUE)
family <- if (max(given$y) > 1) "multinomial" else "binomial"

one_path <- function(alpha) {
  fit <- glmnet(given$x, given$y, family, weights = given$weight, alpha = alpha,
                standardize = given$standardize, nlambda = given$penalties,
                lambda.min.ratio = 0.01, thresh = 1e-14, maxit = 1e7)
  slopes <- if (family == "binomial") list(fit$beta) else unname(fit$beta)
  list(penalty = fit$lambda, intercepts = unname(rbind(fit$a0)),
       slopes = lapply(slopes, function(own) as.list(Matrix::summary(own))))
}

jsonlite::write_json(lapply(given$alpha, one_path), paths[2], digits = NA)
