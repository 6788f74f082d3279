"""The encoder-decoder and the parts that plug into it."""
