# CopyNet: MemNet with a gate that copies an entity from the memory.
name: copynet
knowledge:
  reader: copy
