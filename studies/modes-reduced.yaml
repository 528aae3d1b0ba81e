# Every variant of release 0.4 with the defaults that it had then, among them its own noise. docs/studies.md has the results.
variants:
  - gan
  - nsgan
  - {name: dcgan, latent: 100}
  - lsgan
  - {name: wgan, latent: 100}
  - wgan-gp
  - dragan
  - {name: sngan, latent: 128}
  - {name: r1, optimizer: rmsprop, lr: 1e-4, gamma: 0.1}
  - {name: rpgan, betas: [0, 0.9]}
  - {name: loss-sensitive, latent: 100, noise: uniform}
  - ebgan
  - {name: magan, latent: 2}
  - {name: began, noise: uniform}
  - {name: began-cs, noise: uniform}
  - {name: sfgan, noise: uniform}
  - {name: mmd-gan, latent: 2}
  - {name: pacgan, latent: 2}
  - {name: unrolled, latent: 256}
  - grad-reg
  - consensus
  - {name: coulomb, latent: 32}
  - stackelberg
  - {name: veegan, latent: 2}
datasets: [ring8, grid25]
batch_sizes: [128]
steps: [4000]
seeds: [0, 1, 2, 3, 4]
train: {latent: 64}
evaluate: {every: 1000 steps}
