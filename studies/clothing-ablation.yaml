# What DiffAugment, ADA and LeCam do for 3,000 photos. Nothing is tuned. docs/studies.md has the results.
variants:
  - {name: nsgan, label: nsgan}
  - {name: nsgan, label: diffaugment, augment: [color, translation, cutout]}
  - {name: nsgan, label: ada, addons: [{name: ada, ramp: 100000}]}   # so that p can rise to 1 within the run
  - {name: nsgan, label: lecam, addons: [lecam]}
baseline: nsgan
datasets:
  - {name: clothing-photos, path: data/clothing-photos.tar, size: 16}
batch_sizes: [32]
images: [240000]
seeds: [0, 1, 2, 3, 4]
train: {width: 16}
evaluate:
  features: classifier
  samples: 1500
  metrics: [fid, kid, precision, class_coverage, swd, authenticity]
  every: 80000 images
