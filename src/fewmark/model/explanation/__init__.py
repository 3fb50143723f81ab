"""What explains a call: the markers that speak for it, their genes, and what the classes look like."""
