"""Bounds on input, far above real use, that keep a bad file from exhausting the machine."""

LINE_CHARACTERS = 10_000_000
JSON_CHARACTERS = 1_000_000_000  # A .json file is parsed whole; JSON Lines stream.
COLUMNS = 16_384  # As in Excel.
YAML_CHARACTERS = 20_000_000
YAML_DEPTH = 50
ARCHIVE_DEPTH = 3
EXPANSION = 200  # Real text packs 3 to 30 times.
FREE_BYTES = 32 * 2**20  # Below this unpacked size, any expansion is harmless.


def check_expansion(unpacked: int, packed: int) -> None:
    """Raises OSError, as the decompressors do for the other faults of a packed file."""
    if unpacked > max(FREE_BYTES, EXPANSION * packed):
        raise OSError(
            f"it unpacks to over {EXPANSION} times its size, which is the limit; "
            "if it is genuine, unpack it yourself"
        )
