# Hickey and Elsheimer's comparison at their scale, with data, networks, noise and optimiser held equal. For GPUs.
variants:
  - nsgan
  - wgan
  - {name: wgan, label: wgan-rmsprop, optimizer: rmsprop, lr: 5e-5}
  - wgan-gp
  - loss-sensitive
datasets:
  - kannada-mnist
  - {name: kannada-mnist, label: sevens, classes: [7]}
batch_sizes: [16, 32, 64, 128]
epochs: [5, 10, 20, 100, 200]
seeds: [0, 1, 2, 3, 4]
train: {optimizer: adam, lr: 2e-4, betas: [0.5, 0.999], latent: 50, noise: normal}
evaluate: {features: inception, samples: 10000, metrics: [fid, class_coverage], every: 20 epochs}
