# R3GAN on CIFAR-10 with labels, published with an FID of 1.96 after 32 GPU days. The published length is unconfirmed.
variants:
  - name: r3gan
    conditioning: projection
    addons: [{name: ada, p: {start: 0, end: 0.55, images: 20000000, shape: cosine}, color: 0.5, cutout: 1}]
datasets: [{name: cifar10, flip: true}]
batch_sizes: [512]
images: [20e6, 100e6]
evaluate: {features: inception, samples: 50000, reference: train, every: 10000 steps}
