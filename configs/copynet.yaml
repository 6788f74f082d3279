# CopyNet: MemNet with a gate that copies an entity from the memory.
name: copynet
knowledge:
  reader: copy
decode:
  copy_bias: 0.75
