# Hickey and Elsheimer's data split, optimisers and critic steps. For GPUs. docs/studies.md lists the departures.
# They ran nsgan on the sevens and wgan on all digits. For wgan, their 20 epochs are 100 of these.
variants:
  - {name: nsgan, optimizer: adam, lr: 2e-4, betas: [0.5, 0.999], d_steps: 1}
  - {name: wgan, optimizer: rmsprop, lr: 5e-5, d_steps: 5, clip: 0.01}
datasets:
  - kannada-mnist
  - {name: kannada-mnist, label: sevens, classes: [7]}
batch_sizes: [16, 32, 64, 128]
epochs: [20, 100, 200]
seeds: [0, 1, 2, 3, 4]
train: {latent: 50, noise: normal, d_norm: batch}
evaluate: {features: inception, samples: 10000, metrics: [fid, class_coverage], every: 20 epochs}
