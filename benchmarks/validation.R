# Times rms::validate. Arguments: a CSV of y and the design's columns, and the resamples.
suppressPackageStartupMessages({ library(jsonlite); library(rms) })
arguments <- commandArgs(trailingOnly = TRUE)
resamples <- as.integer(arguments[2])
data <- read.csv(arguments[1])
y <- data$y
X <- as.matrix(data[-1])
maxit <- 50 # the default of 12 iterations is too few for gusto
fit <- lrm(y ~ X, x = TRUE, y = TRUE, maxit = maxit)
set.seed(0)
invisible(capture.output(validate(fit, B = 2, maxit = maxit)))
invisible(capture.output(
  time <- system.time(checked <- validate(fit, B = resamples, maxit = maxit))
))
corrected <- checked[, "index.corrected"]
cat(toJSON(auto_unbox = TRUE, digits = NA, list(
  seconds = time[["user.self"]] + time[["sys.self"]],
  auc = (corrected[["Dxy"]] + 1) / 2,
  brier = corrected[["B"]],
  slope = corrected[["Slope"]],
  version = as.character(packageVersion("rms"))
)))
