"""The sense mode: draws a study, and collects its labels on a page or from sheets."""
