"""Whether a new sample is what the model knows: on its scale, and a real profile."""
