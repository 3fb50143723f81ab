"""What a clinical paper or an assay needs of a study: an operating point, added value, survival, an order sheet."""
