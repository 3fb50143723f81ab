"""Which samples a study uses, and how they are split."""
