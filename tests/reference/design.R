# Design matrices from R, for tests/design/test_against_r.py.
# Run from the repository's root: Rscript tests/reference/design.R
suppressMessages({library(splines); library(rms); library(jsonlite)})

path <- "bayeslasso_logit/datasets/heart.csv"
heart <- na.omit(read.csv(path, na.strings = "", stringsAsFactors = TRUE))
shown <- seq(1, nrow(heart), by = 23)
formulas <- c(
  ".", ". - chol - cp", "sex * cp", "age * cp", "age:cp", "sex:cp", "sex + sex:cp",
  "cp - 1", "0 + age + sex + cp", "0 + age:sex + exang:fbs", "sex / age", "age %in% sex",
  "(age + sex + slope)^2", "sex * exang * fbs - sex:exang:fbs", "(sex + age):(chol + fbs)",
  "factor(ca)", "relevel(cp, ref = 'typical')", "relevel(factor(ca), '2')",
  "factor(ca, levels = c(3, 2, 1, 0), labels = c('d', 'c', 'b', 'a'))",
  "cut(age, c(0, 50, 60, Inf))", "cut(age, c(29, 50, 77), right = FALSE, include.lowest = TRUE)",
  "I(age^2) + sqrt(chol) + log(chol, 2) + log1p(oldpeak) + I(-age^2 %% 7)",
  "I(age > 60 & sex == 'male' | !ca > 0) + I(cp %in% c('typical', 'atypical'))",
  "ifelse(age > 50, chol, 0) + pmin(chol, 300) + scale(age) + scale(chol, scale = FALSE)",
  "scale(age, center = FALSE) + scale(chol, 200, 10)",
  "poly(age, 3)", "poly(chol, 2, raw = TRUE)", "poly(age, 2) * sex",
  "ns(age)", "ns(chol, 3)", "ns(log(chol), df = 6)", "ns(age, 2):ns(chol, 2)",
  "ns(age, knots = c(45, 60), Boundary.knots = c(40, 70))",
  "ns(age, 3, Boundary.knots = c(40, 70))", "bs(age, 5)", "bs(chol, df = 4, degree = 1)",
  "rcs(age)", "rcs(chol, 3)", "rcs(thalach, 4)", "rcs(chol, 7)", "rcs(age, c(40, 55, 70))"
)
matrices <- lapply(formulas, function(right) {
  X <- model.matrix(as.formula(paste("disease ~", right)), heart)
  unname(X[shown, colnames(X) != "(Intercept)", drop = FALSE])
})

# The knots of rms in the awkward cases: few rows, and ties at one end or both.
samples <- list(
  few = heart$chol[1:60], zeros = c(rep(0, 80), heart$chol),
  both = c(rep(0, 80), heart$chol, rep(999, 50)), ties = heart$oldpeak
)
knots <- lapply(samples, function(x) {
  list(x = x, knots = lapply(3:5, function(k) rcspline.eval(x, nk = k, knots.only = TRUE)))
})

far <- data.frame(chol = c(-1000, 50, 700, 5000))
tails <- lapply(c("ns(chol, 3)", "rcs(chol, 4)", "poly(chol, 2)"), function(right) {
  fit <- lm(as.formula(paste("disease ~", right)), heart)
  list(formula = right, predicted = unname(predict(fit, far)))
})

write_json(
  list(rows = shown - 1, matrices = setNames(matrices, formulas), knots = knots,
       far = far$chol, tails = tails),
  "tests/reference/design.json", digits = I(11), auto_unbox = TRUE
)
