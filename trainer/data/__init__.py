"""From files to conversations, pairs, ids and batches."""
