# stabs with glmnet's lasso on each cohort: the features kept, and the median seconds.
suppressMessages({ library(stabs); library(glmnet) })
paths <- commandArgs(trailingOnly = TRUE)
given <- jsonlite::read_json(paths[1], simplifyVector = TRUE, simplifyMatrix = FALSE, simplifyDataFrame = FALSE)
found <- lapply(given$cohorts, function(cohort) {
  x <- do.call(rbind, cohort$x)
  set.seed(0)
  seconds <- system.time(fit <- suppressWarnings(do.call(stabsel, c(given$settings, list(
    x = x, y = cohort$y, fitfun = glmnet.lasso, args.fitfun = list(family = given$family), PFER = 1,
    mc.cores = given$cores, mc.preschedule = TRUE
  )))))[["elapsed"]]
  list(kept = I(unname(fit$selected) - 1), seconds = seconds)
})
jsonlite::write_json(found, paths[2], auto_unbox = TRUE)
