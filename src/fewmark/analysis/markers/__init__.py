"""Which features differ between the classes, and which markers are likely to be real."""
