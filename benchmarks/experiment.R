# cv.glmnet on each training fold. Prints the held-out risks, sizes and CPU seconds.
suppressMessages(library(glmnet))
folder <- commandArgs(TRUE)[1]
study <- jsonlite::fromJSON(file.path(folder, "study.json"), simplifyMatrix = FALSE)
y <- study$y
path <- file.path(folder, "X.bin")
X <- matrix(readBin(path, "double", file.size(path) / 8), length(y), byrow = TRUE)

fold <- function(test) {
  test <- test + 1
  train <- y[-test]
  inner <- rank(train, ties.method = "first") %% study$inner + 1
  used <- system.time(
    model <- suppressWarnings(
      cv.glmnet(X[-test, ], train, family = "binomial", foldid = inner)
    ),
    gcFirst = FALSE
  )
  risk <- predict(model, X[test, , drop = FALSE], s = "lambda.min", type = "response")
  list(
    risk = I(as.vector(risk)),
    size = sum(coef(model, s = "lambda.min")[-1] != 0),
    seconds = used[["user.self"]] + used[["sys.self"]]
  )
}
invisible(cv.glmnet(X[, 1:2], y, family = "binomial"))  # warm up
cat(jsonlite::toJSON(lapply(study$tests, fold), auto_unbox = TRUE, digits = NA))
