# MMI-anti (Li et al., 2016): seq2seq, decoded against its own language model.
name: mmi
train:
  blank_posts: 0.1  # Teaches the same network P(reply).
decode:
  beam_size: 4
  length_bonus: 0.2
  anti_lm_weight: 0.2
  anti_lm_words: 9
families:
  pretrained:
    name: pretrained_mmi
    decode:  # Drafts five replies, and takes the one that owes most to the conversation.
      drafts: 5
      relevance: 0.4
