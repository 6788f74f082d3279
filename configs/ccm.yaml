# CCM (Zhou et al., 2018): static and dynamic graph attention, and copying.
name: ccm
knowledge:
  reader: graph
decode:
  copy_bias: 0.75
