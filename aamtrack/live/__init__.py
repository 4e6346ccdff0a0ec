"""Tracking a camera as it runs."""
