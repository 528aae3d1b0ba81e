# Does each modern variant draw clothes with its defaults, on narrow networks and in a short run?
variants: [stylegan2, biggan, r3gan, flow-matching, sagan, vae, progan]
datasets: [{name: fashion-mnist, size: 16}]
images: [100000]
train: {width: 16}
evaluate: {features: classifier, samples: 1000, metrics: [fid, class_coverage]}
