# The two trials of ring-search.yaml that spread BEGAN and SFGAN most evenly round the ring (the lowest mean reverse KL
# with batch norm and noise of size 2), on fresh seeds and twice as long. docs/studies.md has the results.
variants:
  - &trial6 {name: began, label: began-6, g_lr: 2.072e-5, d_lr: 8.606e-4, betas: [0.9, 0.999], gamma: 1.035, lambda_k: 0.004205, code: 32}
  - {<<: *trial6, name: sfgan, label: sfgan-6}
  - &trial13 {name: began, label: began-13, g_lr: 1.603e-4, d_lr: 4.706e-4, betas: [0.5, 0.999], gamma: 1.043, lambda_k: 0.0428, code: 2}
  - {<<: *trial13, name: sfgan, label: sfgan-13}
datasets: [ring8]
batch_sizes: [128]
steps: [3000, 6000]
seeds: [0, 1, 2]
architectures: [./normalised_mlp.py]
train: {width: 64, latent: 2}
evaluate: {every: 1000 steps}
