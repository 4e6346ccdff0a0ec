"""The face preset, which trains the bundled model. It needs PyTorch."""
