"""One YAML file for each model and size."""
