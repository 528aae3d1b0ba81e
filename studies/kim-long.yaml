# Does BEGAN collapse late, and SFGAN not? Kim et al.'s networks and optimiser, with the best setting of kim-pilot.yaml.
variants:
  - {name: began, code: 8, gamma: 1, lambda_k: 0.01}
  - {name: sfgan, code: 8, gamma: 1, lambda_k: 0.01}
datasets: [{name: fashion-mnist, path: data/fashion-mnist, size: 8}]
batch_sizes: [16]
steps: [400000]
seeds: [0, 1, 2]
architectures: [began]
train: {width: 8, noise: uniform, lr: 1e-3, betas: [0.9, 0.999]}
evaluate: {features: classifier, samples: 2000, metrics: [fid, class_coverage, sfd, emd, jsd], every: 10000 steps}
