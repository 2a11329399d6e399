name: metadata-hatexplain
title: Does metadata help to tell toxic posts from normal ones?
description: >-
  Models read HateXplain's text alone, then with the platform that a post came from, then with surface
  statistics of the text as well. The last condition adds how many annotators named a target group. That count
  comes from the labelling itself, so it shows what a leak looks like.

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

split: {copies: keep}

tasks:
  binary:
    classes: {normal: [normal], toxic: [offensive, hatespeech]}

metadata:
  platform: {kind: category, known: posting}
  target_namers: {kind: number, known: annotation, allow_leak: true}

conditions:
  text: {task: binary}
  platform: {task: binary, metadata: [platform]}
  platform-statistics: {task: binary, metadata: [platform], text_statistics: true}
  target-count: {task: binary, metadata: [platform, target_namers], text_statistics: true}

subgroups: {columns: [targets], harmless: [normal]}

budgets:
  quick: [lr, rf, lgbm, minilm]
  full: [lr, rf, lgbm, albert]

# The dimensions are those that the paper names. It gives no values, so these are ours.
models:
  lr:
    family: lr
    settings: {max_terms: 20000, solver: liblinear, penalty: l2, C: 1, class_weight: null}
    grid: {solver: [liblinear, saga], penalty: [l1, l2], C: [0.1, 1, 10], class_weight: [null, balanced]}
    quick:
      grid: {C: [1, 3], class_weight: [null, balanced]}

  rf:
    family: rf
    settings:
      {max_terms: 20000, n_estimators: 200, max_depth: null, min_samples_split: 2, min_samples_leaf: 2}
    grid:
      n_estimators: [200, 400]
      max_depth: [null, 100]
      min_samples_split: [2, 10]
      min_samples_leaf: [1, 2]
      class_weight: [balanced, null]
    quick:
      grid: {class_weight: [balanced, null]}

  lgbm:
    family: lgbm
    settings: {max_terms: 20000, n_estimators: 200, max_depth: null, learning_rate: 0.05, min_child_samples: 10}
    grid:
      n_estimators: [200, 400]
      max_depth: [null, 10]
      learning_rate: [0.05, 0.1]
      min_child_samples: [10, 30]
      class_weight: [null, balanced]
    quick:
      grid: {class_weight: [null, balanced]}

  albert:
    family: encoder
    settings:
      checkpoint: albert/albert-base-v2
      class_weight: balanced
      learning_rate: 2e-5
      dropout: 0.1
      epochs: 3
      category_size: 8
      fusion_width: 256
    trials: 10
    random:
      learning_rate: {low: 1e-5, high: 5e-5, log: true}
      dropout: {low: 0.1, high: 0.4}
      epochs: [2, 3, 4]
      category_size: [4, 8, 16]
      fusion_width: [128, 256, 512]
    quick: {trials: 1}

  minilm:
    family: encoder
    settings:
      {checkpoint: sentence-transformers/all-MiniLM-L6-v2, class_weight: balanced, learning_rate: 1e-4, epochs: 3}
    quick:
      settings: {epochs: 1}
