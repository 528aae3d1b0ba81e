# The arms of hickey-reduced.yaml with equal generator updates, for which the WGANs see five times the data.
variants:
  - nsgan
  - wgan
  - {name: wgan, label: wgan-rmsprop, optimizer: rmsprop, lr: 5e-5}
  - wgan-gp
  - loss-sensitive
datasets:
  - {name: kannada-test, path: data/kannada-mnist-test}
batch_sizes: [32]
steps: [3000]
seeds: [0, 1, 2, 3, 4]
train: {optimizer: adam, lr: 2e-4, betas: [0.5, 0.999], latent: 50, noise: normal, width: 16}
evaluate: {features: classifier, samples: 2000, metrics: [fid, class_coverage], every: 500 steps}
