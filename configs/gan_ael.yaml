# GAN-AEL (Xu et al., 2017): adversarial training through an approximate embedding layer.
name: gan_ael
adversarial:
  method: feature_matching
decode:
  beam_size: 4
  length_bonus: 0.6
families:
  pretrained:
    name: pretrained_gan_ael
    adversarial:
      method: feature_matching
