# All three systems in one model: it plans, reads a graph, and trains on against a discriminator.
name: combined
model:
  sinh_encoder: true
planner:
  topic: true
  first_word: true
knowledge:
  reader: graph
train:
  blank_posts: 0.1  # Teaches the same network P(reply), for the decoding below.
adversarial:
  method: feature_matching
decode:
  latent_scale: 0.2
  # Drafts six replies, and takes the likeliest, with some weight on what it owes to the post.
  beam_size: 3
  drafts: 6
  relevance: 0.2
families:
  pretrained:
    name: pretrained_combined
    planner:
      topic: true
      first_word: true
    knowledge:
      reader: graph
    adversarial:
      method: feature_matching
    decode:
      latent_scale: 0.2
      drafts: 5
      relevance: 0.4
