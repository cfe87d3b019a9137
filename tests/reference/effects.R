# Writes effects.json: rms's contrasts on the heart data, by maximum likelihood.
# Run from the repository's root.
suppressMessages({library(rms); library(jsonlite)})
data <- read.csv("bayeslasso_logit/datasets/heart.csv", stringsAsFactors = TRUE)
dd <- datadist(data); options(datadist = "dd")
fit <- lrm(disease ~ rcs(thalach, 4) + sex * age + cp + log(chol), data)
rows <- function(k) cbind(k$Contrast, k$Lower, k$Upper)
sexes <- c("female", "male")
usual <- summary(fit, cp = "asymptomatic", antilog = FALSE)[, c(4, 6, 7)]
write_json(list(
  thalach = usual["thalach", , drop = FALSE], chol = usual["chol", , drop = FALSE],
  quartiles = dd$limits[c(1, 3), c("thalach", "chol")],
  cp = usual[grep("^cp", rownames(usual)), ],
  age = rows(contrast(fit, list(age = 60, sex = sexes), list(age = 50, sex = sexes))),
  sex = rows(contrast(fit, list(sex = "male", age = c(48, 56, 61)),
                      list(sex = "female", age = c(48, 56, 61))))
), "tests/reference/effects.json", digits = 8, dataframe = "columns")
