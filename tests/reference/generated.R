# Random formulas with R's model.matrix, for tests/design/test_generated.py.
# Run from the repository's root: Rscript tests/reference/generated.R
suppressMessages({library(splines); library(rms); library(jsonlite)})
set.seed(1)
n <- 12
data <- data.frame(
  y = rep(0:1, n / 2), a = sample(1:40, n), b = round(rnorm(n, 3), 1), k = rep(1:3, 4),
  t = rep(c(0, 1, 1, 0), 3), f = rep(c("p", "q"), each = 6), g = rep(c("u", "v", "w"), 4),
  m = replace(sample(1:9, n, TRUE), c(2, 7, 11), NA)
)
pick <- function(...) { options <- c(...); options[sample.int(length(options), 1)] }
maybe <- function(text) if (runif(1) < 0.25) paste0("(", text, ")") else text

number <- function(depth) {
  if (depth == 0) return(pick("a", "b", "k", "t", "m", "a", "2", "3", "-k", "k^2", "2^-t"))
  if (runif(1) < 0.2) return(sprintf(pick(
    "ifelse(%2$s, %1$s, 0)", "ifelse(%2$s, NA, %1$s)", "pmax(%s, m, na.rm = TRUE)%.0s",
    "abs(%s)%.0s", "(%s) * !(%s)", "%s + (%s)", "as.integer(%s)%.0s"
  ), number(depth - 1), test(depth - 1)))
  maybe(paste(number(depth - 1), pick("+", "-", "*", "*", "/ 4 +", "%% 4 *", "%/% 4 -"), number(depth - 1)))
}
test <- function(depth) {
  if (depth == 0) return(pick(
    "t", "is.na(m)", "f == 'p'", "g != 'v'", "m > 4", "a * k %in% c(2, 3)", "k %in% 1:2",
    "g %in% c('u', 'w')", "m %in% c(NA, 3)", "!t", "!m <= 3"
  ))
  if (runif(1) < 0.4) return(paste(number(depth - 1), pick("<", ">=", "=="), number(depth - 1)))
  paste0(pick("", "", "!"), maybe(paste(test(depth - 1), pick("&", "|"), test(depth - 1))))
}
terms <- function(depth) {
  if (depth == 0) return(pick("a", "b", "f", "g", "factor(t)", "log(a)", "poly(b, 2)"))
  left <- terms(depth - 1); right <- terms(depth - 1)
  if (runif(1) < 0.1) return(sprintf("(%s + %s + k)^2", left, right))
  maybe(paste(left, pick("+", "+", "*", ":", "/", "%in%", "-"), right))
}
formulas <- unique(c(
  replicate(120, sprintf("I(0 * a + %s)", number(2))),
  replicate(120, sprintf("I(0 * a + (%s))", test(2))),
  replicate(120, paste(terms(2), pick("", "", "", "- 1"))),
  "(a > 20)", "cut(a, 3)", "cut(a, quantile(a), include.lowest = TRUE)", "pol(a, 3)",
  "cut(a, seq(0, 40, by = 20), labels = FALSE)", "as.integer(factor(g))", "splines::ns(a, 2)",
  "rcs(a, parms = c(5, 20, 30))", "I(m - mean(m, na.rm = TRUE))", "relevel(factor(g), ref = 2)",
  "C(factor(g), contr.treatment(3, base = 2))", "C(factor(g), contr.treatment, base = 3)",
  "C(factor(g), contr.sum)", "C(factor(g), contr.helmert(3))", "C(factor(g), contr.poly) * a",
  "I(factor(g, levels = c('w', 'u', 'v'), ordered = TRUE) >= 'u')", "I(a / var(a))",
  "bs(a, 5, intercept = TRUE)", "as.numeric(cut(a, c(0, 0.5, 20, 50)))"
))
matrices <- lapply(formulas, function(right) {
  X <- model.matrix(as.formula(paste("y ~", right)), data)
  list(rows = I(as.integer(rownames(X)) - 1), X = unname(X[, colnames(X) != "(Intercept)", drop = FALSE]))
})
usable <- sapply(matrices, function(m) ncol(m$X) > 0 && length(unique(data$y[m$rows + 1])) == 2)

# A score on which most patients have the top mark.
ties <- lapply(rep(c(0.55, 0.62, 0.7, 0.76, 0.8, 0.9), 3), function(top) {
  counts <- c(rmultinom(1, 300 * (1 - top) - 9, rep(1, 9)) + 1, 300 * top)
  knots <- lapply(3:5, function(k) tryCatch({
    capture.output(found <- suppressWarnings(rcspline.eval(rep(6:15, round(counts)), nk = k, knots.only = TRUE)))
    found
  }, error = function(e) NULL))
  list(counts = round(counts), knots = knots)
})

write_json(
  list(data = as.list(data), matrices = setNames(matrices, formulas)[usable], ties = ties),
  "tests/reference/generated.json", digits = I(11), auto_unbox = TRUE, na = "null", null = "null"
)
