name: metadata
title: Does platform metadata close the gap between classical models and a transformer?
description: >-
  Models read a sample of the Jigsaw 2019 comments as text alone, then with what is known when a comment is
  posted, then with what is known later. The condition "paper" has the paper's feature set. That includes the
  number of annotators, which comes from the labelling itself, so it leaks.

objective: f1_weighted
cleaning: social
long_texts: start
pooling: first

# The file needs a Kaggle account. Pass train.csv of "Jigsaw Unintended Bias in Toxicity Classification" as --data.
corpus:
  layout: jigsaw
  credit: Civil Comments, Jigsaw 2019, CC0. The labels are the work of its annotators.
  sample: {non-toxic: 34283, toxic: 5717}

tasks:
  toxicity:
    threshold: {toxic: 0.5}

metadata:
  publication_id: {kind: category, known: posting}
  rating: {kind: category, known: later}
  funny: {kind: category, known: later}
  wow: {kind: category, known: later}
  sad: {kind: category, known: later}
  likes: {kind: category, known: later}
  disagree: {kind: category, known: later}
  comment_count: {kind: number, known: later}  # no column of the file: its rows per article
  toxicity_annotator_count: {kind: number, known: annotation, allow_leak: true}

conditions:
  text: {task: toxicity}
  posting: {task: toxicity, text_statistics: true, metadata: [publication_id]}
  later:
    task: toxicity
    text_statistics: true
    metadata: [publication_id, rating, funny, wow, sad, likes, disagree, comment_count]
  paper-without-leak:
    task: toxicity
    metadata: [rating, funny, wow, sad, likes, disagree, comment_count]
  paper:
    task: toxicity
    metadata: [rating, funny, wow, sad, likes, disagree, comment_count, toxicity_annotator_count]

# The identities that the competition's metric used.
subgroups:
  columns:
    [male, female, homosexual_gay_or_lesbian, christian, jewish, muslim, black, white, psychiatric_or_mental_illness]
  harmless: [non-toxic]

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

report:
  paper:
    title: "Feature Engineering in the Transformer Era: A Controlled Study on Toxic Comment Classification"
    note: >-
      The paper's sample is not available, so this is another draw of the same size. Its comment_count is no
      column of the published file; here it is the number of the file's comments on the same article.
    figures:
      - {condition: text, model: lr, metric: auc, value: 0.7784}
      - {condition: text, model: lgbm, metric: auc, value: 0.7848}
      - {condition: text, model: albert, metric: auc, value: 0.9346}
      - {condition: paper, model: lr, metric: auc, value: 0.9774}
      - {condition: paper, model: lgbm, metric: auc, value: 0.9798}
      - {condition: paper, model: lgbm, value: 0.9560}
      - {condition: paper, model: albert, metric: auc, value: 0.9788}
