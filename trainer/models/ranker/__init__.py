"""`ranker`: a fine-tuned sentence encoder that picks each reply from a bank."""
