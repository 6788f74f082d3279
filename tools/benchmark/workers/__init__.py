"""One measurement each, as a function `work` that runs in a process of its own.

A peer's worker runs in the peer's environment, where this folder is the package `workers`. So it
imports only the peer and, relatively, its neighbours.
"""
