# MemNet: the retrieved triples are one flat memory, read once.
name: memnet
knowledge:
  reader: memory
