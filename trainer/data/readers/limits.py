"""Bounds on input, far above real use, that keep a bad file from exhausting the machine."""

LINE_CHARACTERS = 10_000_000
JSON_CHARACTERS = 1_000_000_000  # A .json file is parsed whole; JSON Lines stream.
COLUMNS = 16_384  # As in Excel.
YAML_CHARACTERS = 20_000_000
YAML_DEPTH = 50
ARCHIVE_DEPTH = 3
EXPANSION = 200  # Real text packs 3 to 30 times.
FREE_BYTES = 32 * 2**20  # What all the files under one path may unpack to beyond that.
ANSWERS = 200_000  # Different ones, under one path.
ANSWER_CHARACTERS = 4_000
NAME_CHARACTERS = 200  # Of a column, file or word. Normalising Unicode is quadratic at worst.


class ExpansionBudget:
    """The one limit on unpacking that all the files under a path share.

    Each layer (a compressed stream, an archive, a workbook's cells) may grow to EXPANSION times
    the bytes on disk that it came from. What goes beyond that is added up over all layers of all
    files, so neither nesting nor many small files multiply the limit.
    """

    def __init__(self) -> None:
        self._excess: dict[tuple[str, str], float] = {}
        self._total = 0.0

    def allows(self, layer: tuple[str, str], unpacked: int, on_disk: float) -> bool:
        """Records a layer's size so far. Reading the same layer again costs nothing."""
        more = unpacked - EXPANSION * on_disk - self._excess.get(layer, 0)
        if more > 0:
            self._excess[layer] = self._excess.get(layer, 0) + more
            self._total += more
        return self._total <= FREE_BYTES
