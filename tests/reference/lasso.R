# Writes lasso.json: glmnet's fits to the heart failure data at fixed penalties.
# Run from the repository's root.
suppressMessages({library(glmnet); library(jsonlite)})
data <- read.csv("bayeslasso_logit/datasets/heart_failure.csv")
data$sex <- as.numeric(data$sex == "male")
x <- as.matrix(data[-1])
row <- seq_len(nrow(x)) - 1

lasso <- function(lambda, weights = rep(1, nrow(x)), forced = NULL, ...) {
  factor <- as.numeric(!colnames(x) %in% forced)
  # glmnet divides the loss by the total weight, and rescales the factors to mean 1.
  fit <- glmnet(x, data$died, family = "binomial", weights = weights, thresh = 1e-20,
                lambda = lambda / sum(weights) * mean(factor), penalty.factor = factor,
                maxit = 1e8, ...)
  as.numeric(coef(fit))
}

fits <- list(
  plain = lasso(4),
  weights = lasso(4, weights = 1 + row %% 3),
  offset = lasso(4, offset = sin(row)),
  force = lasso(12, forced = c("smoking", "platelets")),
  raw = lasso(4, standardize = FALSE)
)
write_json(fits, "tests/reference/lasso.json", digits = 12)
