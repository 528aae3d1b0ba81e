# Kim et al.'s Table 5, with every model tuned alike, in the manner of the study that its other rows come from. For GPUs.
variants:
  - {name: began, architecture: began}
  - {name: sfgan, architecture: began}
  - {name: sfgan, label: sfgan-alpha1, alpha: 1, architecture: began}
  - dcgan
  - {name: wgan, tune: {d_steps: [1, 5]}}
  - {name: wgan-gp, tune: {d_steps: [1, 5]}}
datasets: [cifar10, celeba]
epochs: [40, 100]
seeds: [0, 1, 2, 3, 4]
evaluate: {features: inception, samples: 10000, reference: test, every: 5 epochs}
tune:
  trials: 50
  ranges:
    lr: {log: [5e-5, 1e-3]}
    betas: [[0, 0.9], [0.5, 0.999], [0.9, 0.999]]
    gamma: {uniform: [0.5, 1.2]}
    lambda_k: {log: [1e-3, 1e-2]}
