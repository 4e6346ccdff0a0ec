"""Learning models from labelled images."""
