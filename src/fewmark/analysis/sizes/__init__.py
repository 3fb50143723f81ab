"""What each panel size gives: the curve, and the ladder of models."""
