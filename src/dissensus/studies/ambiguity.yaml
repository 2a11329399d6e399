name: ambiguity
title: What do disagreement and a finer task cost?
description: >-
  A 2x2 study of HateXplain. Models learn from the posts on which all annotators agree (pure), or from all
  posts that have a majority label, with two classes or with three.

objective: f1_weighted
cleaning: social
long_texts: start
pooling: first

corpus:
  layout: hatexplain
  credit: HateXplain, Mathew et al. 2021, MIT licence. The labels are the work of its annotators.
  download:
    url: https://raw.githubusercontent.com/hate-alert/HateXplain/01d742279dac941981f53806154481c0e15ee686/Data
    files:
      dataset.json: 741bc082c38f4f8ee45cebdc868b3768e3901089
      post_id_divisions.json: 3e8e9004da7ed480c7825cbde45e1129e7c0766e

split: {source: stratified, shares: [0.6, 0.2, 0.2], seed: 0, copies: keep}

tasks:
  binary:
    classes: {normal: [normal], toxic: [offensive, hatespeech]}
  multiclass: {}

conditions:
  binary-pure: {task: binary, agreement: unanimous}
  binary-majority: {task: binary, agreement: majority}
  multiclass-pure: {task: multiclass, agreement: unanimous}
  multiclass-majority: {task: multiclass, agreement: majority}
  multiclass-majority-downsampled: {task: multiclass, agreement: majority, size: multiclass-pure}

subgroups: {columns: [targets], harmless: [normal]}

budgets:
  quick: [lr, rf, lgbm, gru, minilm]
  full: [lr, rf, lgbm, gru, minilm, albert, ensemble]

# The paper's grids and ranges are not available. These are ours.
models:
  lr:
    family: lr
    settings:
      <<: &tfidf {ngrams: 2, max_terms: 20000, stop_words: true, lemmas: true}
      C: 1
      class_weight: null
    grid: {C: [0.1, 0.3, 1, 3, 10, 30], class_weight: [null, balanced]}
    quick:
      grid: {C: [1, 3], class_weight: [null, balanced]}

  rf:
    family: rf
    settings: {<<: *tfidf, n_estimators: 200, max_depth: null, min_samples_leaf: 2, class_weight: balanced}
    grid:
      n_estimators: [200, 500]
      max_depth: [null, 100]
      min_samples_leaf: [1, 2, 4]
      class_weight: [null, balanced]
    quick:
      grid: {min_samples_leaf: [2, 4]}

  lgbm:
    family: lgbm
    settings: {<<: *tfidf, n_estimators: 200, learning_rate: 0.05, num_leaves: 31, class_weight: null}
    grid:
      n_estimators: [200, 400]
      learning_rate: [0.025, 0.05, 0.1]
      num_leaves: [15, 31, 63]
      class_weight: [null, balanced]
    quick:
      grid: {class_weight: [null, balanced]}

  gru:
    family: gru
    settings: {embedding_size: 128, hidden_size: 128, layers: 2, dropout: 0.3, learning_rate: 2e-3, epochs: 10}
    trials: 10
    random:
      embedding_size: [64, 128, 256]
      hidden_size: [64, 128, 256]
      layers: [2, 3]
      dropout: {low: 0.1, high: 0.5}
      learning_rate: {low: 5e-4, high: 5e-3, log: true}
      batch_size: [64, 32]
    quick:
      trials: 2
      settings: {embedding_size: 64, hidden_size: 64, epochs: 4, patience: 1}
      random:
        embedding_size: [32, 64]
        hidden_size: [48, 64]
        dropout: {low: 0.1, high: 0.5}
        learning_rate: {low: 1e-3, high: 5e-3, log: true}

  albert:
    family: encoder
    settings: {checkpoint: albert/albert-base-v2, learning_rate: 2e-5, epochs: 3, batch_size: 32, dropout: 0.1}
    trials: 10
    random:
      learning_rate: {low: 1e-5, high: 5e-5, log: true}
      epochs: [2, 3, 4]
      batch_size: [16, 32]
      dropout: {low: 0.0, high: 0.3}
    quick: {trials: 1}

report:
  factorial:
    simple_pure: binary-pure
    simple_majority: binary-majority
    complex_pure: multiclass-pure
    complex_majority: multiclass-majority
    downsampled: multiclass-majority-downsampled
  boundary: [offensive, hatespeech]
  paper:
    title: "More Than a Model: The Compounding Impact of Behavioral Ambiguity and Task Complexity on Hate Speech Detection"
    note: >-
      The paper splits each condition on its own, and its grids are not available, so the split and the grids
      here are ours. A difference from its figures is descriptive only.
    figures:
      - {condition: binary-pure, model: albert, value: 0.8126, ci: [0.7980, 0.8270]}
      - {condition: binary-pure, model: gru, value: 0.7877, ci: [0.7732, 0.8046]}
      - {condition: binary-pure, model: rf, value: 0.7356}
      - {condition: binary-majority, model: albert, value: 0.7447, ci: [0.7304, 0.7576]}
      - {condition: binary-majority, model: gru, value: 0.7196}
      - {condition: multiclass-pure, model: albert, value: 0.8165, ci: [0.7997, 0.8338]}
      - {condition: multiclass-pure, model: albert, metric: auc, value: 0.9226, ci: [0.9118, 0.9328]}
      - {condition: multiclass-pure, model: gru, value: 0.7367}
      - {condition: multiclass-pure, model: rf, value: 0.7730}
      - {condition: multiclass-majority, model: albert, value: 0.6894, ci: [0.6742, 0.7037]}
      - {condition: multiclass-majority, model: gru, value: 0.5984}
      - {condition: multiclass-majority, model: lr, value: 0.65, approximate: true}
      - {condition: multiclass-majority, model: rf, value: 0.65, approximate: true}
      - {condition: multiclass-majority, model: lgbm, value: 0.65, approximate: true}
      - {condition: multiclass-majority-downsampled, model: albert, value: 0.69, approximate: true}
