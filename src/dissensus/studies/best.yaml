name: best
title: How far can HateXplain's official task be taken?
description: >-
  The three classes on the published split. Models learn from the vote shares, tied posts included, and the
  encoders also from the annotators' rationales. An ensemble combines them.

objective: f1_weighted

corpus:
  layout: hatexplain
  credit: HateXplain, Mathew et al. 2021, MIT licence. The labels are the work of its annotators.
  download:
    url: https://raw.githubusercontent.com/hate-alert/HateXplain/01d742279dac941981f53806154481c0e15ee686/Data
    files:
      dataset.json: 741bc082c38f4f8ee45cebdc868b3768e3901089
      post_id_divisions.json: 3e8e9004da7ed480c7825cbde45e1129e7c0766e

split: {source: published, copies: keep}
cleaning: none  # the posts are already lower case, with placeholders
long_texts: start
pooling: first

conditions:
  official: {target: soft, train_on_ties: true, rationales: true}

subgroups: {columns: [targets], harmless: [normal]}

budgets:
  quick: [lr, lgbm, minilm, ensemble]
  full: [lr, lgbm, minilm, roberta, mpnet, ensemble]

models:
  minilm:
    family: encoder
    settings: {checkpoint: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 1e-4, epochs: 3}
    grid: {rationale_weight: [1, 0]}

  roberta:
    family: encoder
    settings: {checkpoint: FacebookAI/roberta-base, learning_rate: 3e-5, epochs: 2}

  mpnet:
    family: encoder
    settings: {checkpoint: sentence-transformers/all-mpnet-base-v2, learning_rate: 5e-5, epochs: 2}

report:
  boundary: [offensive, hatespeech]
  paper:
    title: HateXplain (Mathew et al. 2021) and masked rationale prediction (Kim et al. 2022), as listed by Papers with Code
    note: Each is a single model, on the same split. They are the highest that were found, and newer ones may exist.
    figures:
      - {condition: official, model: BERT-HateXplain, metric: accuracy, value: 0.698}
      - {condition: official, model: BERT-RP, metric: accuracy, value: 0.707}
      - {condition: official, model: BERT-MRP, metric: accuracy, value: 0.704}
      - {condition: official, model: BERT-HateXplain, metric: f1_macro, value: 0.687}
      - {condition: official, model: BERT-RP, metric: f1_macro, value: 0.693}
      - {condition: official, model: BERT-MRP, metric: f1_macro, value: 0.699}
      - {condition: official, model: BERT-HateXplain, metric: auc_ovo, value: 0.851}
      - {condition: official, model: BERT-RP, metric: auc_ovo, value: 0.853}
      - {condition: official, model: BERT-MRP, metric: auc_ovo, value: 0.862}
