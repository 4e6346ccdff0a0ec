"""Fitting a model to one image."""
