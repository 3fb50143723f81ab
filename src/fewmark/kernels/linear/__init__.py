"""Linear and Gaussian models."""
