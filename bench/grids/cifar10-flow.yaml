# Flow matching on CIFAR-10 at 50 evaluations a sample, with the U-Net and optimiser of Tong et al.'s code.
# The published FID of 2.07 is that of Meta's code at this length, which also skews the times.
variants:
  - name: flow-matching
    lr: {start: 0, end: 2e-4, images: 640000}
    ema: 0.9999
    solver: midpoint
    solver_steps: 25
datasets: [{name: cifar10, flip: true}]
batch_sizes: [128]
epochs: [1800]
evaluate: {features: inception, samples: 50000, reference: train, every: 200 epochs}
