"""The one error that is the user's to fix."""


class InputError(Exception):
    """A mistake in the input or flags. The message names the file, line or key, and the remedy."""
