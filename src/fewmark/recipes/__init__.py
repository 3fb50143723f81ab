"""Recipes: the built-in TOML files, and the code that reads them."""
