"""The parts of the benchmark of models in another laboratory."""
