# The tables of clinical_agreement.py, by survival, rms and metafor.
suppressMessages({library(jsonlite); library(survival); library(rms); library(metafor)})
paths <- commandArgs(trailingOnly = TRUE)
given <- fromJSON(paths[1])
d <- as.data.frame(given$patients)
d$z <- as.numeric(scale(d$score))
d$within <- ave(d$score, d$cohort, FUN = function(own) as.numeric(scale(own)))
d$grade <- factor(d$grade)
known <- d[complete.cases(d), ]
wald <- function(fit, term) unname(c(coef(fit)[term], confint.default(fit)[term, ]))
ratio <- function(fit, term) {
  less <- update(fit, paste(". ~ . -", term))
  gain <- as.numeric(logLik(fit) - logLik(less))
  c(exp(wald(fit, term)), pchisq(2 * gain, 1, lower.tail = FALSE))
}
student <- function(fit, term) unname(c(coef(fit)[term], confint(fit)[term, ], coef(summary(fit))[term, 4]))

adjusted <- coxph(Surv(time, event) ~ z + age + grade, known)
stratified <- coxph(Surv(time, event) ~ within + strata(cohort), d)
each <- sapply(split(d, d$cohort), function(own) {
  fit <- coxph(Surv(time, event) ~ within, own)
  c(coef(fit), vcov(fit))
})
meta <- function(y, v, back) {
  fit <- rma(y, v, method = "REML", test = "adhoc", control = list(threshold = 1e-10))
  common <- rma(y, v, method = "EE")
  c(back(c(fit$b, fit$ci.lb, fit$ci.ub, common$b, common$ci.lb, common$ci.ub)), fit$I2 / 100)
}
ends <- qlogis(given$concordances)
curve <- survfit(Surv(time, event) ~ 1, d[d$high == 1, ])
at <- summary(curve, times = given$horizon)
size <- at$surv * (1 - at$surv) / at$std.err^2
band <- suppressWarnings(prop.test(at$surv * size, size, correct = FALSE))$conf.int
logistic <- lrm(event ~ score, d, eps = 1e-9)

write_json(list(
  `hazard ratio` = ratio(coxph(Surv(time, event) ~ z, d), "z"),
  `hazard ratio of risk groups` = ratio(coxph(Surv(time, event) ~ high, d), "high"),
  `adjusted hazard ratio` = ratio(adjusted, "z"),
  `adjusted hazard ratio of age` = ratio(adjusted, "age"),
  `hazard ratio within cohorts` = ratio(stratified, "within"),
  `proportional hazards` = c(cox.zph(adjusted)$table["z", "p"], cox.zph(stratified)$table["within", "p"]),
  `calibration slope of survival` = wald(cph(Surv(time, event) ~ score, d, eps = 1e-8), "score"),
  `Kaplan-Meier band` = c(at$surv, band),
  `pooled hazard ratio` = meta(each[1, ], each[2, ], exp),
  `pooled concordance` = meta(ends[, 1], ((ends[, 3] - ends[, 2]) / 2 / qnorm(0.975))^2, plogis),
  `hazard ratios of features` = apply(given$genes, 2, function(gene) {
    fit <- summary(coxph(Surv(d$time, d$event) ~ scale(gene)))
    c(fit$conf.int[1], fit$sctest[["pvalue"]])
  }),
  `odds ratio` = ratio(glm(event ~ z, binomial, d), "z"),
  `adjusted odds ratio` = ratio(glm(event ~ z + age + grade, binomial, known), "z"),
  `calibration slope of classes` = c(val.prob(plogis(d$score), d$event, pl = FALSE)[["Slope"]], wald(logistic, "score")[-1]),
  `calibration intercept` = wald(glm(event ~ offset(score), binomial, d), "(Intercept)"),
  `difference` = student(lm(time ~ z, d), "z"),
  `adjusted difference` = student(lm(time ~ z + age + grade, known), "z")
), paths[2], digits = NA)
