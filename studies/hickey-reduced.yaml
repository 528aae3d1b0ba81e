# hickey-full.yaml on a sixth of the images, with networks of a quarter of the width. docs/studies.md has the results.
variants:
  - nsgan
  - wgan
  - {name: wgan, label: wgan-rmsprop, optimizer: rmsprop, lr: 5e-5}
  - wgan-gp
  - loss-sensitive
datasets:
  - {name: kannada-test, path: data/kannada-mnist-test}
batch_sizes: [16, 32, 64, 128]
epochs: [5, 10, 20]
seeds: [0, 1, 2, 3, 4]
train: {optimizer: adam, lr: 2e-4, betas: [0.5, 0.999], latent: 50, noise: normal, width: 16}
evaluate: {features: classifier, samples: 2000, metrics: [fid, class_coverage], every: 5 epochs}
