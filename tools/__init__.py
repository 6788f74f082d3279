"""Tools that read run folders."""
