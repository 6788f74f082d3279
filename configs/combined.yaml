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
  rounds: 200
  validations: 1
  lift_floor: 0.85  # The planner has raised lift already, and the stage trades a little for variety.
decode:
  topic_emphasis: 2.2
  latent_scale: 0.2
  entity_bonus: 1.0
  anti_lm_weight: 0.2
  anti_lm_words: 40
  # Drafts five replies, and takes the one that owes most to the post without echoing it.
  drafts: 5
  relevance: 0.5
  echo_penalty: 1.0
