"""Where results go: CSV files, overlays, plots and other programs."""
