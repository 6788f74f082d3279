# Conditional seq2seq (Fang and Gao): pick a topic, then a first word through a VAE, then reply.
name: conditional
model:
  sinh_encoder: true
planner:
  topic: true
  first_word: true
decode:  # Drafts six replies, each with its own first word, and takes the likeliest.
  beam_size: 3
  drafts: 6
families:
  pretrained:
    name: pretrained_conditional
    planner:
      topic: true
      first_word: true
