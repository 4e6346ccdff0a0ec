"""Compiled float32 loops. They take and return plain arrays."""
