"""Training the default face model: the cascade, its judge, and the augmented faces that they learn from."""
