# The digit 7 alone, for the 200 epochs at batch 64 of Hickey and Elsheimer's Figure 3. The arms are hickey-reduced.yaml's.
variants:
  - nsgan
  - wgan
  - {name: wgan, label: wgan-rmsprop, optimizer: rmsprop, lr: 5e-5}
  - wgan-gp
  - loss-sensitive
datasets:
  - {name: kannada-test, label: sevens, path: data/kannada-mnist-test, classes: [7]}
batch_sizes: [64]
epochs: [20, 200]
seeds: [0, 1, 2, 3, 4]
train: {optimizer: adam, lr: 2e-4, betas: [0.5, 0.999], latent: 50, noise: normal, width: 16}
evaluate: {features: classifier, samples: 2000, metrics: [fid, recall], every: 20 epochs}
