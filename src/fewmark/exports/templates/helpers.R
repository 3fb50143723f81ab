# ---- Arithmetic that passes over missing values ----

where <- function(test, yes, no) ifelse(rep_len(as.logical(test), max(lengths(list(test, yes, no)))), yes, no)
ln <- function(x) log(ifelse(is.finite(x) & x > 0, x, NA_real_))
count <- function(x) sum(is.finite(x))
total <- function(x) sum(x, na.rm = TRUE)
largest <- function(x) max(x, -Inf, na.rm = TRUE)
smallest <- function(x) min(x, Inf, na.rm = TRUE)
middle <- function(x) median(x, na.rm = TRUE)
which_max <- function(x) c(which.max(x), NA_real_)[1]
dot <- function(table, x) drop(table %*% x)
quantile_at <- function(x, shares) quantile(as.numeric(x), shares, na.rm = TRUE, names = FALSE)
count_below <- function(x, among) findInterval(x, sort(among), left.open = TRUE)
count_equal <- function(x, among) findInterval(x, sort(among)) - count_below(x, among)
sum_above <- function(x) vapply(x, function(one) sum(x[x > one]), 0)
place <- function(x, ties) order(order(-x, ties))
same <- function(first, second) first == second
join <- function(texts) paste(texts[nzchar(texts)], collapse = "; ")

# ---- Reading and writing ----

refuse <- function(...) stop(..., call. = FALSE)
as_number <- function(text) suppressWarnings(as.numeric(text))
as_category <- function(text) sub("\\.0$", "", tolower(gsub("\\s+", " ", text)))

# Every cell as text, with the header as the first row.
read_cells <- function(path) {
  if (!file_test("-f", path)) refuse(path, " is not a file.")
  lines <- readLines(path, encoding = "UTF-8", warn = FALSE)
  if (!all(validUTF8(lines))) refuse(path, " is not UTF-8 text. Save it so, or use `fewmark convert`.")
  lines <- sub("^\U{feff}", "", lines[grepl("[^\t,; \"]", lines)])
  if (length(lines) < 2) refuse(path, " needs a header and at least one row of values.")
  marks <- c("\t", ";", ",")
  separator <- c(marks[vapply(marks, grepl, TRUE, lines[2], fixed = TRUE)], "\t")[1]
  split <- function(text) {
    scan(text = text, what = "", sep = separator, quote = "\"", na.strings = NULL, strip.white = TRUE, quiet = TRUE)
  }
  header <- split(lines[1])
  width <- length(split(lines[2]))
  if (length(header) == width - 1) header <- c("", header)  # as R's own write.table leaves it
  widths <- count.fields(textConnection(lines[-1]), separator, quote = "\"", comment.char = "")
  if (width < 2 || length(header) != width || any(widths != width, na.rm = TRUE)) {
    refuse(path, " is not a plain table with equally long rows. `fewmark convert` makes one of most files.")
  }
  matrix(c(header, split(lines[-1])), ncol = width, byrow = TRUE)
}

# The values of the `known` features, with a column for each sample.
read_matrix <- function(path, known, needed) {
  cells <- read_cells(path)
  if (sum(cells[1, -1] %in% known) > sum(cells[-1, 1] %in% known)) cells <- t(cells)
  ids <- cells[-1, 1]
  if (!any(needed %in% ids)) {
    refuse("None of the model's features (", toString(head(needed, 3)), ") is in the header or first column of ", path)
  }
  twice <- unique(ids[duplicated(ids) & ids %in% known])
  if (length(twice)) refuse(path, " has ", toString(head(twice, 3)), " more than once. Keep one of each.")
  texts <- cells[-1, -1, drop = FALSE][match(known, ids), , drop = FALSE]
{% if scale.form == "ct" %}
  texts[grepl("^(undet(\\.|ermined)?|no ?c[tq]|> ?(3[5-9]|4[0-9]|50))$", texts, ignore.case = TRUE)] <- "{{ last_cycle }}"
{% endif %}
  values <- matrix(as_number(texts), nrow(texts), dimnames = list(NULL, cells[1, -1]))
  gaps <- {{ missing_words|r|indent(2) }}
  wrong <- texts[!is.finite(values) & !is.na(texts) & !texts %in% gaps]
  if (length(wrong)) {
    refuse(path, " has '", wrong[1], "' among its values. Give numbers alone, with a decimal point and not a comma.")
  }
  structure(values, in_file = known %in% ids)
}
{% if covariates %}

# Some `columns` of a sample sheet, with a row for each of the `samples`.
read_sheet <- function(path, samples, columns) {
  cells <- read_cells(path)
  places <- match(tolower(columns), tolower(cells[1, ]))
  if (anyNA(places)) refuse(path, " has no column '", columns[is.na(places)][1], "', which the model needs.")
  cells <- cells[-1, , drop = FALSE]
  ids <- cells[, which.max(apply(cells, 2, function(column) sum(samples %in% column)))]
  if (!any(samples %in% ids)) refuse("No column of ", path, " holds the samples' ids, such as ", samples[1], ".")
  if (anyDuplicated(ids[ids %in% samples])) refuse(path, " has a sample more than once. Keep one row for each.")
  cells[match(samples, ids), places, drop = FALSE]
}
{% endif %}

write_rows <- function(rows, path) {
  separator <- if (grepl("\\.csv$", path, ignore.case = TRUE)) "," else "\t"
  written <- function(cell) {
    if (is.na(cell)) return("")
    if (is.numeric(cell)) return(sprintf("%.6g", cell))
    # An apostrophe keeps a spreadsheet from running text as a formula.
    if (grepl("^'*[-=+@\t\r].", cell) && !grepl("^[-+][0-9.]+$", cell)) cell <- paste0("'", cell)
    if (grepl(paste0("[\"\r\n", separator, "]"), cell)) paste0("\"", gsub("\"", "\"\"", cell), "\"") else cell
  }
  lines <- vapply(rows, function(row) paste(vapply(row, written, ""), collapse = separator), "")
  writeLines(enc2utf8(lines), path, useBytes = TRUE)
}
