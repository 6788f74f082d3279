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
  # Gentler than gan_ael's, since the planner and the reranking bring variety too.
  rounds: 200
  learning_rate: 0.0004
  likelihood_loss: 1.0
  validations: 1
  lift_floor: 0.85
decode:
  topic_emphasis: 1.6
  latent_scale: 0.2
  entity_bonus: 1.0
  # Drafts six replies, and takes the one that owes most to the post without echoing it.
  drafts: 6
  relevance: 0.8
  echo_penalty: 1.3
