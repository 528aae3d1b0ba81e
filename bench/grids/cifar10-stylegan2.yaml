# StyleGAN2-ADA on CIFAR-10 with labels, whose best checkpoint in StudioGAN has an FID of 2.31. It took 20 GPU days there.
variants:
  - name: stylegan2
    label: stylegan2-ada
    architecture: {name: stylegan2, mapping_layers: 2, mixing: 0, shortcuts: false, group: 32}
    conditioning: projection
    addons: [ada]
    gamma: 0.01
    path_weight: 0
    d_lr: 0.0025
    g_lr: 0.002   # the published run keeps the path penalty's correction of 0.8
datasets: [{name: cifar10, flip: true}]
batch_sizes: [64]
images: [62e6]
evaluate: {features: inception, samples: 50000, reference: train, every: 30000 steps}
