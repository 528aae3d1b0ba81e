# Pilots for kim-long.yaml: the same eight settings for both variants, on seeds of their own. docs/studies.md has the results.
variants:
  - {name: began, gamma: [0.5, 0.9], lambda_k: 0.001, lr: [1e-3, 1e-4]}
  - {name: sfgan, gamma: [0.5, 0.9], lambda_k: 0.001, lr: [1e-3, 1e-4]}
  - {name: began, label: began-code8, code: 8, gamma: [0.5, 1], lambda_k: [0.001, 0.01], lr: 1e-3}
  - {name: sfgan, label: sfgan-code8, code: 8, gamma: [0.5, 1], lambda_k: [0.001, 0.01], lr: 1e-3}
datasets: [{name: fashion-mnist, path: data/fashion-mnist, size: 8}]
batch_sizes: [16]
steps: [12000]
seeds: [100, 101]
architectures: [began]
train: {width: 8, noise: uniform, betas: [0.9, 0.999], execution: compiled}
evaluate: {features: classifier, samples: 1000, metrics: [fid, class_coverage], every: 4000 steps}
