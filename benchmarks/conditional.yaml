# Does each conditional method draw the class that was asked for, with its defaults?
variants:
  - {name: nsgan, conditioning: [concat, projection]}
  - {name: san, conditioning: projection}
  - acgan
  - tac-gan
  - adc-gan
  - contragan
  - reacgan
  - mhgan
datasets: [fashion-mnist]
batch_sizes: [32]
steps: [2000]
train: {width: 16}
evaluate: {features: classifier, samples: 1000, metrics: [fid, class_accuracy]}
