# CCM (Zhou et al., 2018): static and dynamic graph attention, and copying.
name: ccm
knowledge:
  reader: graph
decode:
  beam_size: 4
  length_bonus: 0.6
families:
  pretrained:
    name: pretrained_ccm
    knowledge:
      reader: graph
