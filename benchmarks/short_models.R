# Times rstanarm's horseshoe fit and projpred's search. Argument: a CSV with the outcome y.
suppressMessages({library(rstanarm); library(projpred)})
data <- read.csv(commandArgs(trailingOnly = TRUE)[1])
data[-1] <- scale(data[-1])
formula <- reformulate(names(data)[-1], "y")
invisible(capture.output({
  fitting <- system.time(fit <- stan_glm(formula, binomial, data, prior = hs(), seed = 1, refresh = 0))
  searching <- system.time(path <- varsel(fit, method = "forward", verbose = FALSE, seed = 1))
}))
cat(jsonlite::toJSON(auto_unbox = TRUE, list(
  fit = fitting[["elapsed"]], search = searching[["elapsed"]],
  order = solution_terms(path), version = as.character(packageVersion("projpred"))
)))
