# The baseline: a bidirectional GRU encoder and a GRU decoder with attention, trained by likelihood.
name: seq2seq
family: seq2seq
decode:
  beam_size: 4
  length_bonus: 0.6
