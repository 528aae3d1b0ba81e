# SNGAN on CIFAR-10, without labels (mimicry: FID 16.77) and with projection (StudioGAN: 9.01). About half a GPU day each.
variants:
  - {name: sngan, decay: linear, decay_steps: 100000}
  - {name: sngan, label: sngan-projection, conditioning: projection, betas: [0.5, 0.999]}
architectures: [resnet]
datasets: [cifar10]
batch_sizes: [64]
steps: [100000]
train: {lr: 2e-4, d_steps: 5, latent: 128}
evaluate: {features: inception, samples: 50000, reference: train, every: 10000 steps}
