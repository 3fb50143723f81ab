"""Steps that normalise, impute and resample."""
