# Writes imputation.json: mice and glm on the mammographic masses, by Rubin's rules.
# Run from the repository's root.
suppressMessages({library(mice); library(jsonlite)})
data <- read.csv("bayeslasso_logit/datasets/mammographic.csv", stringsAsFactors = TRUE,
                 na.strings = "")
done <- mice(data, m = 100, printFlag = FALSE, seed = 1)
pooled <- summary(pool(with(done, glm(malignant ~ age + shape + margin + density, binomial))))
write_json(list(estimate = pooled$estimate, std_error = pooled$std.error),
           "tests/reference/imputation.json", digits = 6)
