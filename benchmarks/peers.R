# Time glmnet or cv.glmnet for peers.py. Each line of input is a folder of arrays and
# a lambda on the summed log-likelihood; each line of output is seconds, or "failed".
suppressMessages(library(glmnet))
peer <- commandArgs(TRUE)[1]

read_matrix <- function(read, n, sparse) {
  if (!sparse) return(matrix(read("data"), n))
  starts <- read("indptr", "integer")
  new("dgCMatrix", i = read("indices", "integer"), p = starts, x = read("data"),
      Dim = c(n, length(starts) - 1L))
}

seconds <- function(folder, lambda) {
  read <- function(name, what = "double") {
    path <- file.path(folder, name)
    readBin(path, what, file.size(path) / if (what == "double") 8 else 4)
  }
  y <- read("y")
  x <- read_matrix(read, length(y), file.exists(file.path(folder, "indptr")))
  set.seed(0)
  times <- c()
  while (sum(times) < 0.3) {
    start <- Sys.time()
    if (peer == "cv.glmnet") {
      cv.glmnet(x, y, family = "binomial")
    } else {
      stopifnot(glmnet(x, y, family = "binomial", lambda = lambda / length(y))$jerr == 0)
    }
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  median(times)
}

invisible(cv.glmnet(matrix(rnorm(200), 100), rep(0:1, 50), family = "binomial"))
cat("ready\n")
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  job <- strsplit(line, "\t")[[1]]
  cat(tryCatch(seconds(job[1], as.numeric(job[2])), error = function(e) "failed"), "\n")
  flush(stdout())
}
