"""The models. Settings go to the constructor, and `fit` returns the model."""
