"""Steps for models that must work in another laboratory."""
