"""Small quantised networks, which run in the kernels."""
