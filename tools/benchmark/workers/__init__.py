"""One measurement each, in a process of its own.

A peer's worker runs in the peer's environment, so it imports nothing from outside this folder
except the peer.
"""
