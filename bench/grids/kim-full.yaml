# Kim et al.'s runs of three million steps, with the settings of their Table 3. For many GPUs.
# Their rate of 1e-3 is ten times that of the code which they say they follow, so both are here.
variants:
  - {name: began, gamma: 0.5, lambda_k: 0.001}
  - {name: sfgan, gamma: 0.5, lambda_k: 0.001, alpha: [12288, 1]}
datasets:
  - cifar10
  - {name: celeba, size: [64, 128]}
steps: [200000, 1000000, 3000000]
seeds: [0, 1, 2, 3, 4]
architectures: [began]
train: {lr: [1e-4, 1e-3], betas: [0.9, 0.999], noise: uniform}
evaluate: {features: inception, samples: 10000, metrics: [fid, recall, sfd, emd, jsd], every: 50000 steps}
