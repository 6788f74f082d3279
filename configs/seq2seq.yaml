# The baseline: a bidirectional GRU encoder and a GRU decoder with attention, trained by likelihood.
name: seq2seq
