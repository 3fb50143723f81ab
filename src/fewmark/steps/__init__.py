"""The estimators that recipes are made of. `registry` lists them; `base` gives their contracts."""
