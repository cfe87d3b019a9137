# mice's default imputation, timed, and glm on each copy, pooled by Rubin's rules.
# Arguments: a CSV file with the outcome y, and the number of imputations.
suppressMessages(library(mice))
args <- commandArgs(trailingOnly = TRUE)
data <- read.csv(args[1], stringsAsFactors = TRUE, na.strings = "")
m <- as.integer(args[2])
seconds <- system.time(done <- mice(data, m = m, printFlag = FALSE, seed = 1))[["elapsed"]]
fits <- lapply(seq_len(m), function(k) glm(y ~ ., binomial, complete(done, k)))
pooled <- summary(pool(as.mira(fits)))
cat(jsonlite::toJSON(list(
  seconds = seconds, term = as.character(pooled$term), estimate = pooled$estimate,
  std_error = pooled$std.error, version = as.character(packageVersion("mice"))
), digits = 10, auto_unbox = TRUE))
