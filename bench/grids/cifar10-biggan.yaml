# BigGAN on CIFAR-10 with StudioGAN's recipe, whose best checkpoint has an FID of 4.16. About half a GPU day.
variants:
  - name: biggan
    lr: 2e-4
    betas: [0.5, 0.999]
    d_steps: 5
    # A copy for 1,000 updates of G, and then a decay of 0.9999.
    ema: {half_life: {start: 0, end: 2218000, images: 320000, shape: step}, warmup: null}
datasets: [{name: cifar10, flip: true}]
batch_sizes: [64]
steps: [100000]
evaluate: {features: inception, samples: 50000, reference: train, every: 10000 steps}
