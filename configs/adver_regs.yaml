# Adver-REGS (Li et al., 2017): policy gradient, with a discriminator's reward for every step.
name: adver_regs
adversarial:
  method: policy_gradient
decode:
  beam_size: 4
  length_bonus: 0.6
