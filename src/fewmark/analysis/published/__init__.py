"""The published studies' own ways of scoring, and their controls. For contrast, never the headline."""
