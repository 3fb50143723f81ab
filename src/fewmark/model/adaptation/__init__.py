"""Moving a model to another site, by a shift and a factor for each marker."""
