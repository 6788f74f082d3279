"""Scores several systems' replies with one yardstick, and writes tables and a report."""
