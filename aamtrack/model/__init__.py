"""What training learns and a model file holds. A model never changes."""
