name: stored
corpus: {path: votes.csv, item: id, votes: [first, second, third], simulated: true}
conditions:
  soft: {target: soft}
models:
  lr: {family: lr, random: {C: {low: 0.1, high: 10.0, log: true}}, trials: 2}
