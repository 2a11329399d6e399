name: demo
title: The 2x2 study on simulated cafe reviews
description: >-
  Generated reviews, voted on by simulated annotators whose thresholds differ. It shows each step of a study
  without a network. Its figures say nothing about real data.

objective: f1_weighted
cleaning: social
long_texts: start
pooling: first

corpus:
  layout: simulated

tasks:
  binary:
    classes: {content: [content], unhappy: [grumbling, furious]}
  multiclass: {}

conditions:
  binary-pure: {task: binary, agreement: unanimous}
  binary-majority: {task: binary, agreement: majority}
  multiclass-pure: {task: multiclass, agreement: unanimous}
  multiclass-majority: {task: multiclass, agreement: majority}
  multiclass-majority-downsampled: {task: multiclass, agreement: majority, size: multiclass-pure}

subgroups: {columns: [channel], harmless: [content]}

budgets:
  quick: [lr, rf, lgbm, gru]
  full: [lr, rf, lgbm, gru]

models:
  lr:
    family: lr
    settings: {C: 1}
    grid: {C: [0.3, 1, 3]}
  rf:
    family: rf
    settings: {n_estimators: 50}
    grid: {min_samples_leaf: [1, 3]}
  lgbm:
    family: lgbm
    settings: {n_estimators: 60, learning_rate: 0.1}
    grid: {num_leaves: [4, 8]}
  gru:
    family: gru
    settings: {embedding_size: 16, hidden_size: 16, learning_rate: 2e-2, epochs: 4, batch_size: 16, dropout: 0.1}
    trials: 4
    random:
      hidden_size: [16, 32]
      learning_rate: {low: 1e-2, high: 4e-2, log: true}
    quick: {trials: 2}
  cascade:
    family: cascade
    members: [lr, gru]

report:
  factorial:
    simple_pure: binary-pure
    simple_majority: binary-majority
    complex_pure: multiclass-pure
    complex_majority: multiclass-majority
    downsampled: multiclass-majority-downsampled
  boundary: [grumbling, furious]
