# Can BEGAN and SFGAN cover the ring, as Kim et al. show? They give no networks for it, so this tries two.
# docs/studies.md has the results.
variants: [began, sfgan, {name: sfgan, label: sfgan-alpha1, alpha: 1}]
datasets: [ring8]
batch_sizes: [128]
steps: [3000]
seeds: [0, 1, 2]
architectures: [mlp, ./normalised_mlp.py]
train: {width: 64, latent: 64, noise: uniform}
evaluate: {every: 1000 steps}
tune:
  trials: 24
  ranges:
    g_lr: {log: [2e-5, 1e-3]}
    d_lr: {log: [2e-4, 4e-3]}
    betas: [[0, 0.9], [0.5, 0.999], [0.9, 0.999]]
    gamma: {log: [0.5, 4]}
    lambda_k: {log: [1e-3, 1e-1]}
    code: [1, 2, 32]
    latent: [2, 32]
