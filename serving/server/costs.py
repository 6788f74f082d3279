"""Estimates the work in a request, so that no one run of the model is long or large."""

from serving.columns import Columns, count_rows

# A short post costs 1. Text adds to that, and a reply to be scored adds most, because the decoder
# takes a step for each of its tokens. Rows are padded, so all cost as much as the dearest.
# A conversation of a dozen turns, even at twice the usual length, leaves room for 32 rows.
_BYTES_PER_COST = {"post": 1024, "first_word": 512, "reply": 8}
MOST_BATCH_COST, _MOST_SMALL_ROW_COST = 64, 16


def row_costs(inputs: Columns) -> list[int]:
    texts = [(inputs[name], size) for name, size in _BYTES_PER_COST.items() if name in inputs]
    rows = range(count_rows(inputs))
    return [1 + sum(len(column[row]) // size for column, size in texts) for row in rows]


def is_small(costs: list[int]) -> bool:
    """Whether a request may share a batch, and the batch threads, with other callers."""
    return max(costs) <= min(_MOST_SMALL_ROW_COST, MOST_BATCH_COST // len(costs))


def slices_within_limit(costs: list[int]) -> list[list[int]]:
    """Groups row numbers into batches within the cost limit. A row over the limit goes alone."""
    slices: list[list[int]] = []
    for row in sorted(range(len(costs)), key=costs.__getitem__):
        if not slices or (len(slices[-1]) + 1) * costs[row] > MOST_BATCH_COST:
            slices.append([])
        slices[-1].append(row)
    return slices
