# CopyNet: MemNet with a gate that copies an entity from the memory.
name: copynet
knowledge:
  reader: copy
decode:
  beam_size: 4
  length_bonus: 0.6
