# ComBat with glmnet, and per-study z-scores with glmnet, for one training set. Called by rivals.py.
suppressMessages({library(glmnet); library(sva)})
sheet <- read.delim("sheet.tsv", colClasses = "character")
batches <- read.delim("batches.tsv", colClasses = "character")
x <- matrix(readBin("x", "double", file.size("x") / 8), ncol = nrow(sheet))  # features x samples
train <- sheet$role == "train"
y <- factor(sheet$label[train])

fit <- function(values) {
  set.seed(1)
  folds <- integer(length(y))
  folds[order(y, runif(length(y)))] <- rep_len(1:5, length(y))
  family <- if (nlevels(y) == 2) "binomial" else "multinomial"
  weights <- as.numeric(1 / table(y)[y])
  suppressWarnings(cv.glmnet(t(values), y, weights = weights, family = family, alpha = 0.5, foldid = folds))
}
classify <- function(model, values) as.character(predict(model, t(values), s = "lambda.min", type = "class"))
spread <- function(values) pmax(sqrt(rowSums((values - rowMeans(values))^2) / (ncol(values) - 1)), 1e-6)
combat <- function(...) {
  invisible(capture.output(corrected <- suppressMessages(ComBat(...))))
  corrected
}

z <- corrected <- x[, train]
studies <- sheet$cohort[train]
for (study in unique(studies)) {
  own <- z[, studies == study]
  z[, studies == study] <- (own - rowMeans(own)) / spread(own)
}
if (length(unique(studies)) > 1) corrected <- combat(corrected, studies)
on_z <- fit(z)
on_corrected <- fit(corrected)

answers <- list()
for (i in seq_len(nrow(batches))) {
  target <- x[, sheet$cohort == batches$target[i]]
  batch <- target[, as.integer(strsplit(batches$rows[i], ",")[[1]]) + 1]
  standard <- (target - rowMeans(batch)) / spread(batch)
  # ComBat shifts and scales each feature, so what it did to the batch can be done to the whole study.
  is_new <- rep(c(FALSE, TRUE), c(ncol(corrected), ncol(batch)))
  moved <- combat(cbind(corrected, batch), ifelse(is_new, "new", "old"), ref.batch = "old")[, is_new]
  answers[[i]] <- data.frame(
    target = batches$target[i], batch = batches$batch[i], label = sheet$label[sheet$cohort == batches$target[i]],
    z = classify(on_z, standard), combat = classify(on_corrected, standard * spread(moved) + rowMeans(moved))
  )
}
write.table(do.call(rbind, answers), "answers.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
