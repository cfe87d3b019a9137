# Writes paired.json: two sets of risks, and what pROC and pmsampsize make of them.
# Run in this folder. The net benefits are added by paired_dcurves.py.
suppressPackageStartupMessages({ library(pROC); library(pmsampsize); library(jsonlite) })
set.seed(3)
x <- rnorm(150); y <- rbinom(150, 1, plogis(x - 1))
ours <- round(plogis(x - 1 + rnorm(150, 0, 0.5)), 2); theirs <- round(plogis(x + rnorm(150)), 1)
curve <- function(risk) roc(y, risk, levels = 0:1, direction = "<", quiet = TRUE)
test <- roc.test(curve(ours), curve(theirs), method = "delong", paired = TRUE)
at <- coords(curve(ours), 0.255, ret = c("sensitivity", "specificity", "ppv", "npv"))
invisible(capture.output(size <- pmsampsize("b", csrsquared = 0.288, parameters = 24, prevalence = 0.174)))
writeLines(toJSON(digits = NA, auto_unbox = TRUE, list(
  y = y, ours = ours, theirs = theirs, difference = -diff(unname(test$estimate)),
  limits = test$conf.int[1:2], at = as.list(at), needed = unname(size$results_table[1:3, 1])
)), "paired.json")
