"""Shapes, warps and landmark schemes."""
