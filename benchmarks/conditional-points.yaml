# With the 25 modes of the grid as classes, do samples land nearest to the centre that was asked for?
variants:
  - {name: nsgan, conditioning: [concat, projection]}
  - {name: san, conditioning: projection}
  - acgan
  - tac-gan
  - adc-gan
  - contragan
  - reacgan
  - mhgan
datasets: [grid25]
batch_sizes: [64]
steps: [2000]
evaluate: {samples: 2500, metrics: [class_accuracy]}
