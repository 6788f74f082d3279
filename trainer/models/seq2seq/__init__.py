"""The GRU encoder-decoder, with the three papers' parts that plug into it."""
