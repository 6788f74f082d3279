"""What the default seq2seq aims for."""

PERPLEXITY = 29.5  # On DailyDialog's validation pairs.
OVER_GRU_PEER = 4.0
OVER_FASTEST_PEER = 3.0
SOONER = 8.0
OVER_BATCH_PEER = 1.5
OVER_SINGLE_PEER = 1.0
SLOWDOWN = {"conditional": 1.2, "ccm": 1.4}
SEARCH_SLOWDOWN = 4.0  # A beam of 4, and `suggest`.
PAIRS_PER_SECOND = 10_000
START_SECONDS = 30
GROWTH = 12.0  # For ten times the data.
