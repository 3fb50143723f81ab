"""What fitted steps leave in a model: plain records of arrays, which predict without scikit-learn."""
