"""The methods that the default recipe is compared with. Their predictions are kept in `benchmarks/.cache`."""
