"""Recipe × cohort × folds: the only code that sees held-out labels."""
