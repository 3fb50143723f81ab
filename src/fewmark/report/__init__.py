"""The HTML report and its figures, drawn from saved results."""
