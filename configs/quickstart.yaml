# A first model in a few minutes on a laptop: small, on short exchanges.
name: quickstart
family: seq2seq
data:
  history_turns: 3
  max_post_words: 20
  max_reply_words: 14
  max_vocabulary: 6000
  held_out_pairs: 1500
model:
  embedding_size: 128
  encoder_size: 64
  decoder_size: 192
  dropout: 0.1
train:
  epochs: 4
  blank_posts: 0.1
decode:
  min_words: 2
  no_repeat: 2
  # Drafts four replies, and takes the one that depends most on the post.
  drafts: 4
  relevance: 0.5
