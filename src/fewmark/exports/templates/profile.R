# ---- The checks of a whole profile, for a file that has more than the panel ----

# Why a sample gets no call, or "". `reference` has its values of the sketch's features.
profile_fault <- function(reference, in_file, values, found) {
  measured <- is.finite(reference)
  n <- sum(measured)
{% if undetected is not none %}
  if (sum(in_file) >= {{ fewest_features }} && mean(!measured[in_file]) > 0.5) {
    return("{{ Reason.CONSTANT }}: most values are blank, as from a failed assay")
  }
{% endif %}
  if (n < {{ fewest_features }}) return("")
  if (largest(values) == smallest(values)) return("{{ Reason.CONSTANT }}: every value is the same, as from a failed assay")
  x <- reference[measured]
{% if scale.form == "ct" %}
  x <- found$from_ct(x)$abundance
{% endif %}
{% if model.read_sketch and not model.needs_profile %}
  if (found$fractions_of(c(x, found$value))$are_fractions) return({{ few_reads|r }})
{% endif %}

  # The pattern is the correlation of the features' ranks with the main axes of those ranks in training.
  ranks <- rank(x) - (n + 1) / 2
  axes <- sketch$axes[, measured, drop = FALSE]
  sizes <- sqrt(pmax(rowSums(axes^2) - rowSums(axes)^2 / n, 1e-12))
  pattern <- dot(axes, ranks) / max(sqrt(sum(ranks^2)), 1e-12) / sizes
  chance <- sketch$chance_limit / n
  if (sketch$weak_correlation > 0.2 && pattern[1] < -max(sketch$weak_correlation, sqrt(chance)) / 2) {
    return("{{ Reason.OTHER_SCALE }}: the values run the other way, like Ct values or a dye swap")
  }
  if (sum(pattern^2) < min(chance, sketch$weak_pattern / 2)) {
    return("{{ Reason.SCRAMBLED }}: the values do not follow their ids, or the assay failed")
  }
{% if not model.is_scale_free %}

  # The levels are the 5th percentile, mean, 95th percentile and spread. They must suit a class with a like pattern.
  levels_of <- function(x) {
    ends <- sort(x)[round((length(x) - 1) * c(0.05, 0.95)) + 1]
    c(ends[1], mean(x), ends[2], log(sqrt(mean((x - mean(x))^2)) + 1e-12))
  }
{% if scale.name == "counts" %}
  x <- {{ count_unit }} * x / max(mean(abs(x)), 1e-300)
{% endif %}
{% if scale.name in ("counts", "linear") %}
  x <- sign(x) * log2(abs(x) + 1)
{% endif %}
  usual <- c((sketch$centres - sketch$spreads)[measured], (sketch$centres + sketch$spreads)[measured])
  shortfall <- 1 / n - 1 / length(reference)
  margins <- pmax(sqrt(sketch$margins^2 + shortfall * c(c(64, 9, 64) * mean(sketch$spreads^2), 9)), 1e-6)
  misfits <- apply(abs(levels_of(x) - levels_of(usual) - t(sketch$class_levels)) / margins, 2, max)
  apart <- sqrt(colSums((pattern - t(sketch$class_patterns))^2))
  reach <- max(min(apart), sketch$pattern_radius + sqrt({{ most_axes }} * shortfall))
  misfit <- min(misfits[apart <= reach])
  if (misfit > {{ clear_misfit }}) return("{{ Reason.OTHER_SCALE }}: the values' levels differ from training")
  if (misfit > 1) return("{{ borderline }} off the training levels")
{% endif %}
  ""
}
