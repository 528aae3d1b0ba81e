# SNGAN on CIFAR-10 without labels, published by Mimicry with an FID of 16.77. About half a GPU day.
variants:
  - {name: sngan, architecture: resnet, lr: 2e-4, d_steps: 5, latent: 128, decay: linear, decay_steps: 100000}
datasets: [cifar10]
batch_sizes: [64]
steps: [100000]
evaluate: {features: inception, samples: 50000, reference: train, every: 10000 steps}
