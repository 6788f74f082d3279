"""The two ways in which a job ends early without being at fault."""


class InputError(Exception):
    """A mistake in the input or flags. The message names the file, line or key, and the remedy."""


class Interrupted(Exception):
    """A signal stopped training, and the checkpoint is safe."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("Stopped, with a checkpoint saved. Run the same command to resume.")
        self.signal_number = signal_number
