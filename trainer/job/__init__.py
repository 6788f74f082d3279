"""One job, from input files to an export. It knows no model family by name."""
