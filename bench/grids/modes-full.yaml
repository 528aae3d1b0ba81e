# How many modes of the two mixtures each variant keeps with its defaults, at the length of the published counts.
variants: [gan, nsgan, dcgan, lsgan, wgan, wgan-gp, dragan, sngan, r1, rpgan, loss-sensitive, ebgan, magan, began,
           began-cs, sfgan, mmd-gan, pacgan, unrolled, grad-reg, consensus, coulomb, stackelberg, veegan]
datasets: [ring8, grid25]
batch_sizes: [512]
steps: [25000, 100000]
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
evaluate: {every: 5000 steps}
