"""Metrics of replies, and the reference rows that give them a scale."""
