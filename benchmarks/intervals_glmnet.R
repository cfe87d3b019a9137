# Prints the median seconds of a ten-fold cv.glmnet on a CSV file whose first column is y.
suppressMessages(library(glmnet))
data <- as.matrix(read.csv(commandArgs(trailingOnly = TRUE)[1]))
x <- data[, -1]
y <- data[, 1]
set.seed(1)
times <- replicate(6, system.time(cv.glmnet(x, y, family = "binomial"))[["elapsed"]])
cat(median(times[-1]))
