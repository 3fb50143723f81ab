"""The wrappers of Takahashi 2006, which choose genes by the parameter increasing method."""
