"""The model families, each in a folder of its own, and the layers that they share."""
