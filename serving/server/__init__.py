"""A small stand-in for TF Serving, for machines without Docker."""
