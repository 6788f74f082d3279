"""Sensibleness and specificity average (SSA; Adiwardana et al. 2020): studies, sheets and scores.

`tools.judge` collects the labels, and `tools.compare` reports them.
"""
