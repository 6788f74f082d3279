"""The text-to-text module and its SavedModel."""
