# Class-weighted glmnet paths for glmnet.py, which writes the inputs into the working folder.
# Arguments: the number of features, alpha, the convergence threshold, and the most features worth a fit.
suppressMessages(library(glmnet))
arguments <- as.numeric(commandArgs(trailingOnly = TRUE))
read_numbers <- function(name) readBin(name, "double", file.size(name) / 8)

x <- t(matrix(read_numbers("x"), arguments[1]))
y <- factor(read_numbers("y"))
lambda <- read_numbers("lambda")
training_sets <- matrix(read_numbers("training") > 0, nrow(x))

for (set in seq_len(ncol(training_sets))) {
  rows <- training_sets[, set]
  weights <- 1 / as.vector(table(y[rows])[y[rows]])
  fit <- suppressWarnings(glmnet(
    x[rows, ], y[rows], family = "multinomial", type.multinomial = "grouped", weights = weights,
    alpha = arguments[2], lambda = lambda, thresh = arguments[3], dfmax = arguments[4], pmax = ncol(x)
  ))
  # A path that ends early is continued with its last fit.
  reached <- pmin(seq_along(lambda), length(fit$lambda))
  probabilities <- predict(fit, x[!rows, ], type = "response")[, , reached]
  sizes <- sqrt(as.matrix(Reduce(`+`, lapply(fit$beta, function(beta) beta^2))))[, reached]
  writeBin(as.vector(aperm(probabilities, c(2, 1, 3))), paste0("probabilities", set))
  writeBin(as.vector(sizes * apply(x[rows, ], 2, sd)), paste0("weights", set))
}
