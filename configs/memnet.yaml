# MemNet: the retrieved triples are one flat memory, read once.
name: memnet
knowledge:
  reader: memory
decode:
  beam_size: 4
  length_bonus: 0.6
