"""Scores several systems' replies in the same way, and writes tables and a report."""
