# kim-table5.yaml with the same small networks for every arm, short runs and few trials. docs/studies.md has the results.
variants:
  - {name: began, noise: uniform}
  - {name: sfgan, noise: uniform}
  - {name: sfgan, label: sfgan-alpha1, alpha: 1, noise: uniform}
  - dcgan
  - {name: wgan, tune: {d_steps: [1, 5]}}
  - {name: wgan-gp, tune: {d_steps: [1, 5]}}
datasets:
  - {name: fashion-mnist, path: data/fashion-mnist}
  - {name: cifar10-jpeg, path: data/cifar10-train-jpeg.tar.xz}
batch_sizes: [32]
epochs: [1]
seeds: [0, 1, 2, 3, 4]
train: {width: 16, latent: 64}
evaluate:
  features: classifier
  samples: 2000
  metrics: [fid, recall, class_coverage, sfd, emd, jsd, jsd_pixel]
  every: 500 steps
tune:
  trials: 5
  ranges:
    lr: {log: [1e-4, 2e-3]}
    betas: [[0, 0.9], [0.5, 0.999], [0.9, 0.999]]
    gamma: {uniform: [0.5, 1.2]}
    lambda_k: {log: [1e-3, 1e-2]}
