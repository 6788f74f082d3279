# A sentence encoder from the Hugging Face hub, fine-tuned to pick each reply from a bank.
name: ranker
family: ranker
data:
  max_reply_words: 500  # It writes nothing, so a long reply costs it little.
  drop_seen_replies: false  # Giving a known reply is its task.
model:
  dropout: 0.1
train:
  epochs: 10
  batch_tokens: 2500
  optimizer: adamw
  learning_rate: 0.0002
  weight_decay: 0.01
  warmup: 0.06
  validations: 4
  checkpoint_steps: 100
decode:
  max_words: 500
