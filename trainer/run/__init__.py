"""The run folder, which is a stored format."""
