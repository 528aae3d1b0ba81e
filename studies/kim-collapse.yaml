# kim-full.yaml with narrow networks, small images and short runs: their networks and their optimiser, untuned, with
# their γ and λ_k (table3) and with each variant's own. docs/studies.md has the results.
variants:
  - {name: began, label: began-table3, gamma: 0.5, lambda_k: 0.001}
  - {name: sfgan, label: sfgan-table3, gamma: 0.5, lambda_k: 0.001}
  - began
  - sfgan
datasets:
  - {name: fashion-mnist, path: data/fashion-mnist, size: [16, 28]}
batch_sizes: [16]
steps: [2000]
seeds: [0, 1, 2]
architectures: [began]
train: {width: 8, noise: uniform, lr: 1e-3, betas: [0.9, 0.999]}
evaluate:
  features: classifier
  samples: 1000
  metrics: [fid, class_coverage, sfd, emd, jsd, jsd_pixel]
  every: 500 steps
