"""One search loop, with its choosers and rules."""
