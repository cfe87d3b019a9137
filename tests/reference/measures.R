# Writes measures.json: predictions, and what rms and pROC make of them.
# Run in this folder: Rscript measures.R
suppressPackageStartupMessages({ library(rms); library(pROC); library(jsonlite) })
set.seed(6)

case <- function(link, truth) {
  link <- round(link, 4)
  y <- rbinom(length(link), 1, plogis(truth))
  val <- val.prob(logit = link, y = y, pl = FALSE)
  curve <- roc(y, link, levels = 0:1, direction = "<", quiet = TRUE)
  exact <- glm.control(epsilon = 1e-14)
  slope <- coef(summary(glm(y ~ link, binomial, control = exact)))[2, 1:2]
  large <- coef(summary(glm(y ~ offset(link), binomial, control = exact)))[1, 1:2]
  list(
    link = link, y = y,
    rms = list(
      auc = val[["C (ROC)"]], brier = val[["Brier"]], slope = val[["Slope"]],
      intercept = lrm.fit(y = y, offset = link, eps = 1e-10)$coefficients[[1]]
    ),
    pROC = list(auc = as.numeric(auc(curve)), error = sqrt(var(curve, method = "delong"))),
    glm = list(
      log_loss = -mean(dbinom(y, 1, plogis(link), log = TRUE)),
      slope = unname(slope), intercept = unname(large)
    )
  )
}

x <- rnorm(120); tied <- sample(-2:1, 100, TRUE); rare <- rnorm(200, -3)
cases <- list(
  overfitted = case(2.5 * x + 0.4, x),
  tied = case(0.7 * tied, tied),
  rare = case(0.5 * rare, rare),
  reversed = case(-x, x)
)
writeLines(toJSON(cases, digits = NA, auto_unbox = TRUE), "measures.json")
