# Overlay that takes back this project's changes to the published models. Give it after the model.
data:
  history_turns: 0
model:
  copy: false
  cutoffs: []
planner:
  cosine: false
  kl_floor: 0.0
  kl_ramp: 0.0
knowledge:
  reduce_phrases: false
  self_loops: false
  word_embeddings: false
  feed_context: true
  gate_loss: 1.0
train:
  word_dropout: 0.0
adversarial:
  paper_recipe: true
  temperature: 1.0
decode:
  beam_size: 1
  length_bonus: 0.0
  no_repeat: 0
  drafts: 1
  latent_scale: 1.0
