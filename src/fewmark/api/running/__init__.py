"""What the commands do around their own work: checking the input, running, and the output folder."""
