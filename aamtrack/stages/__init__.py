"""The steps that a fit is made of. Each refines an estimate on one view of the image."""
