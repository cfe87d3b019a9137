# Writes risks.json: averaged risk differences and ratios, by the marginaleffects package.
# Run from the repository's root.
suppressMessages({library(marginaleffects); library(splines); library(jsonlite)})
data <- read.csv("bayeslasso_logit/datasets/heart.csv", stringsAsFactors = TRUE)
fit <- glm(disease ~ ns(thalach, 3) + sex * age + exang + oldpeak, binomial, data)
rows <- function(...) as.matrix(as.data.frame(avg_comparisons(fit, ...))[c("estimate", "conf.low", "conf.high")])
write_json(list(
  sex = rows(variables = "sex"),
  oldpeak = rows(variables = list(oldpeak = 1)),
  thalach = rows(variables = list(thalach = c(130, 170))),
  exang_by_sex = rows(variables = "exang", by = "sex"),
  ratio = exp(rows(variables = "sex", comparison = "lnratioavg"))
), "tests/reference/risks.json", digits = 8)
