variants:
  - ./mine.py
  - {name: wgan, betas: [0, 0.9], execution: eager, d_steps: 2}
  - {name: nsgan, architecture: ./shallow.py}
  - {name: nsgan, label: averaged, ema: 0.9}
datasets: {name: fashion-mini, limit: 32, size: 8}
batch_sizes: 16
epochs: [1, 2, 3]
train: {width: 2, latent: 2}
evaluate: {metrics: [sfd], samples: 16}
