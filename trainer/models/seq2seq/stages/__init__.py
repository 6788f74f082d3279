"""How the encoder-decoder is trained: by likelihood, then against a discriminator."""
