"""Fitting, testing and explaining the models that `compare` ranks."""
