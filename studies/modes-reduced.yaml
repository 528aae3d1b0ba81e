# modes-full.yaml with short runs and a smaller batch: every variant with its defaults. docs/studies.md has the results.
variants: [gan, nsgan, dcgan, lsgan, wgan, wgan-gp, dragan, sngan, r1, rpgan, loss-sensitive, ebgan, magan, began,
           began-cs, sfgan, mmd-gan, pacgan, unrolled, grad-reg, consensus, coulomb, stackelberg, veegan]
datasets: [ring8, grid25]
batch_sizes: [128]
steps: [4000]
seeds: [0, 1, 2, 3, 4]
evaluate: {every: 1000 steps}
