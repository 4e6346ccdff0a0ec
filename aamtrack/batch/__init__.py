"""Tracking files to outputs, one or many."""
