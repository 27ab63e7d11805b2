# Held-out scores from a peer in each outer fold, with the folds spread over the cores.
suppressMessages({ library(glmnet); library(survival); library(ranger) })
paths <- commandArgs(trailingOnly = TRUE)
given <- jsonlite::read_json(paths[1], simplifyVector = TRUE, simplifyMatrix = FALSE)
x <- do.call(rbind, given$x)
colnames(x) <- paste0("g", seq_len(ncol(x)))
is_cox <- !is.null(given$event)
y <- if (is_cox) Surv(pmax(given$y, 1e-6), given$event) else given$y  # glmnet refuses a time of 0

lasso <- function(train, test, ...) {
  family <- if (is_cox) "cox" else "gaussian"
  predict(cv.glmnet(x[train, ], y[train], family = family, ...), x[test, ], s = "lambda.min")
}
short_lasso <- function(train, test) lasso(train, test, nlambda = 30, dfmax = sum(given$event[train]))

sizes <- c(5, 10, 20, 50, 100, 200)
indices <- function(train, test) {
  own <- y[train]; control <- coxph.control(iter.max = 0)
  tests <- apply(x[train, ], 2, function(gene) {
    fit <- coxph.fit(matrix(gene), own, NULL, NULL, 0, control, NULL, "breslow", NULL, resid = FALSE)
    c(fit$score, fit$var)
  })
  signs <- sign(crossprod(x[train, ], resid(coxph(own ~ 1, ties = "breslow"))))
  slopes <- signs * sqrt(tests[1, ] * tests[2, ]); best <- order(-tests[1, ])
  sapply(sizes, function(k) x[test, best[1:k]] %*% slopes[best[1:k]])
}
compound <- function(train, test) {
  fold <- sample(rep_len(1:10, length(train)))
  counts <- Reduce(`+`, lapply(1:10, function(k) {
    held <- train[fold == k]
    apply(indices(train[fold != k], held), 2, function(s) concordance(y[held] ~ s, reverse = TRUE)$count[1])
  }))
  indices(train, test)[, which.max(counts)]
}

forest <- function(train, test) {
  rule <- if (is_cox) list(splitrule = "maxstat", min.node.size = 10) else list()
  fit <- do.call(ranger, c(list(x = x[train, ], y = y[train], num.threads = 1, oob.error = FALSE), rule))
  found <- predict(fit, x[test, ], num.threads = 1)
  if (is_cox) rowSums(found$chf) else found$predictions
}

in_fold <- function(test) {
  set.seed(test[1])
  as.numeric(get(given$method)(setdiff(seq_len(nrow(x)), test), test))
}
seconds <- system.time(scores <- parallel::mclapply(given$tests, in_fold, mc.cores = given$cores))
jsonlite::write_json(list(scores = scores, seconds = seconds[["elapsed"]]), paths[2], auto_unbox = TRUE, digits = NA)
