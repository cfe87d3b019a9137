# Held-out log-loss of cv.glmnet at lambda.min, for a CSV file of y, fold and predictors.
suppressMessages(library(glmnet))
data <- as.matrix(read.csv(commandArgs(trailingOnly = TRUE)[1]))
y <- data[, 1]
fold <- data[, 2]
x <- data[, -(1:2)]
set.seed(1)
risk <- numeric(length(y))
for (k in unique(fold)) {
  fit <- suppressWarnings(cv.glmnet(x[fold != k, ], y[fold != k], family = "binomial"))
  risk[fold == k] <- predict(fit, x[fold == k, ], s = "lambda.min", type = "response")
}
cat(-mean(log(ifelse(y == 1, risk, 1 - risk))))
