"""A model as a list of formulas, described once for the table of weights, the R script and the workbook."""
