"""Speed beside peers. docs/speed.md describes the method."""
