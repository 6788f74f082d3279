"""Blind pairwise judging of two systems' replies, by people."""
