{{ about|comment }}
#
#   Rscript predict.R MATRIX.tsv OUT.tsv{{ " SHEET.tsv" if covariates }}
#
{{ ("MATRIX holds " ~ calculation.kind_of_values ~ ". It is a TSV or CSV file, perhaps gzipped, with a header, ids in its first column, and features in rows or in columns. OUT must be a new file." ~ (" SHEET has the samples' ids, and the columns " ~ model.sheet_columns|join(", ") ~ "." if covariates else ""))|comment }}
#
# The script needs nothing but R. Unlike `fewmark predict`, it declines a sample that lacks a marker, and it declines
# values on another scale where fewmark might convert them. The model's numbers are at the end.

{% include "helpers.R" %}

# ---- The calculation. Each function returns all that it has worked out. ----

{% set main = calculation.main %}
{{ main.meaning|comment }}
{% for name, meaning in calculation.parameters.items() %}
{{ (name ~ ": " ~ meaning)|comment }}
{% endfor %}
{{ main.name }} <- function({{ main.parameters|join(", ") }}) {
{% for routine in main.routines() %}
{{ routine.meaning|comment("  ") }}
  {{ routine.name }} <- function({{ routine.parameters|join(", ") }}) {
{% for line in routine.lines %}
{{ line|line|indent(2, first=True) }}
{% endfor %}
    environment()
  }

{% endfor %}
{% for line in main.lines %}
{{ line|line }}
{% endfor %}
  environment()
}

{% if scale.sketch %}
{% include "profile.R" %}

{% endif %}
# ---- From a file to a table of predictions ----

# `values` has one sample's value for each known feature, and `in_file` says which of these the file lists.
predict_sample <- function(values, in_file, sheet_row) {
  arguments <- list(given = values[input_places], has_profile = FALSE)
{% if undetected is not none %}
  arguments$is_listed <- in_file[input_places]
{% endif %}
{% if model.needs_profile %}
  counts <- values[seq_along(profile)]
  is_whole <- count(counts) >= {{ calculation.signature.rules.min_profile_share }} * {{ model.usual_inputs }}
{% if undetected is not none %}
  counts <- where(is.na(counts) & in_file[seq_along(profile)], profile_undetected, counts)
{% endif %}
  arguments$library_size <- if (is_whole && total(counts) > 0) total(counts) else NA_real_
{% endif %}
{% for name, covariate in covariates.items() %}
  arguments${{ name }} <- {{ "as_category" if covariate.levels else "as_number" }}(sheet_row[[{{ loop.index }}]])
{% endfor %}
{% if scale.sketch %}
  reference <- where(sketch$features %in% inputs[marker_places], NA_real_, values[sketch_places])
  arguments$has_profile <- count(reference) >= {{ fewest_features }}
{% if scale.form == "percent" and not model.is_scale_free %}
  if (arguments$has_profile && mean(abs(reference - 0.5) > {{ beta_reach }}, na.rm = TRUE) > 0.1) {
    arguments$given <- arguments$given / 100
    reference <- reference / 100
  }
{% endif %}
{% endif %}
  found <- do.call(classify, arguments)
  row <- mget(result_names, found)
{% if scale.sketch %}
  fault <- profile_fault(reference, in_file[sketch_places], values, found)
  if (nzchar(fault)) row[c("call", "reason")] <- list({{ no_call|r }}, fault)
  if (nzchar(fault) && !startsWith(fault, {{ borderline|r }})) row$possible <- ""
{% endif %}
  c(row, as.list(found$p))
}

main <- function(paths) {
  usage <- "Give: Rscript predict.R MATRIX.tsv OUT.tsv{{ ' SHEET.tsv' if covariates }}"
  if (length(paths) != {{ 3 if covariates else 2 }}) refuse(usage)
  if (file.exists(paths[2])) refuse(paths[2], " already exists. Name a new file.")
  if (!dir.exists(dirname(paths[2]))) refuse("The folder ", dirname(paths[2]), " does not exist. Make it first.")
  values <- read_matrix(paths[1], known_features, inputs)
  samples <- colnames(values)
  in_file <- attr(values, "in_file")
  absent <- setdiff(inputs[marker_places], c(known_features[in_file], {{ calculation.unused|r }}))
  if (length(absent)) message(paths[1], " lacks ", length(absent), " of the markers: ", toString(head(absent, 5)))
{% if covariates %}
  sheet <- read_sheet(paths[3], samples, {{ model.sheet_columns|r }})
{% endif %}
  rows <- lapply(seq_along(samples), function(i) {
    c(samples[i], predict_sample(values[, i], in_file, {{ "sheet[i, ]" if covariates else "NULL" }}))
  })
  write_rows(c(list(as.list(c("sample", result_names, paste0("p_", classes)))), rows), paths[2])
  n_calls <- sum(vapply(rows, function(row) row$call != {{ no_call|r }}, TRUE))
  message(n_calls, " of ", length(rows), " samples got a call. For research, not for diagnosis.")
}

# ---- The model's numbers ----

result_names <- {{ results|r }}
{% for name, constant in calculation.constants.items() %}
{{ constant.meaning|comment }}
{{ constant.values|stored_as(name) }}
{% endfor %}
{% if model.needs_profile %}
# The features whose counts add up to the library size.
{{ model.inputs|stored_as("profile") }}
{% if undetected is not none %}
{{ undetected|stored_as("profile_undetected") }}
{% endif %}
{% endif %}
{% if scale.sketch %}
# What the training profiles looked like outside the panel.
sketch <- list()
{% for name, values in sketch.items() %}
{{ values|stored_as("sketch$" ~ name) }}
{% endfor %}
{% endif %}
known_features <- unique(c({{ "profile, " if model.needs_profile }}inputs{{ ", sketch$features" if scale.sketch }}))
input_places <- match(inputs, known_features)
{% if scale.sketch %}
sketch_places <- match(sketch$features, known_features)
{% endif %}

if (sys.nframe() == 0) main(commandArgs(trailingOnly = TRUE))
