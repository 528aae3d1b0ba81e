# SNGAN with projection on CIFAR-10, whose best checkpoint in StudioGAN has an FID of 9.01. About half a GPU day.
variants:
  - name: sngan
    label: sngan-projection
    architecture: resnet
    conditioning: projection
    lr: 2e-4
    betas: [0.5, 0.999]
    d_steps: 5
    latent: 128
datasets: [{name: cifar10, flip: true}]
batch_sizes: [64]
steps: [100000]
evaluate: {features: inception, samples: 50000, reference: train, every: 10000 steps}
