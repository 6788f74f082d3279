"""Keras layers that any model family can use."""
