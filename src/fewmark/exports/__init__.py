"""What leaves fewmark for people who do not run it: a page for each sample, and the model in R or a workbook."""
