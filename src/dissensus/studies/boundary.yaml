name: boundary
title: Can training on the votes rescue the contested posts?
description: >-
  Models learn HateXplain's three classes from the majority label (hard), from the vote shares (soft), with one
  head per annotator (annotators), from labels that weigh annotators by reliability (dawid-skene, mace), or
  from the vote shares with the tied posts added (soft-with-ties). All meet the same test posts and labels.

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
  hard: {target: hard}
  soft: {target: soft}
  annotators: {target: annotators, min_annotator_items: 50}
  dawid-skene: {train_rule: dawid-skene}
  mace: {train_rule: mace}
  soft-with-ties: {target: soft, train_on_ties: true}

subgroups: {columns: [targets], harmless: [normal]}

budgets:
  quick: [lr, minilm]
  full: [lr, bert]

models:
  # The paper's recipe. It gives no batch size, so that is ours.
  bert:
    family: encoder
    settings:
      checkpoint: google-bert/bert-base-uncased
      learning_rate: 2e-5
      epochs: 3
      warmup: 0.1
      max_grad_norm: 1.0
      batch_size: 32
      patience: null

  minilm:
    family: encoder
    settings: {checkpoint: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 1e-4, epochs: 3}
    quick:
      settings: {epochs: 1}

report:
  boundary: [offensive, hatespeech]
  paper:
    title: "Majority Vote Silences Minority Values: Annotator Disagreement at the Hate/Offensive Boundary in HateXplain"
    note: The paper's figures are for BERT, on the same published split.
    figures:
      - {condition: hard, model: bert, metric: accuracy, slice: all, value: 0.691}
      - {condition: hard, model: bert, metric: accuracy, slice: agreed, value: 0.801}
      - {condition: hard, model: bert, metric: accuracy, slice: disagreed, value: 0.579}
      - {condition: hard, model: bert, metric: agreement_gap, slice: all, value: 0.222}
      - {condition: hard, model: bert, metric: accuracy, slice: boundary, value: 0.595}
      - {condition: hard, model: bert, metric: accuracy, slice: "disagreed:hatespeech", value: 0.743}
      - {condition: hard, model: bert, metric: accuracy, slice: "disagreed:offensive", value: 0.454}
      - {condition: hard, model: bert, metric: minority_alignment, slice: disagreed, value: 0.291}
      - {condition: hard, model: bert, metric: error_confidence, slice: boundary, value: 0.710}
      - {condition: soft, model: bert, metric: accuracy, slice: all, value: 0.691}
      - {condition: soft, model: bert, metric: accuracy, slice: agreed, value: 0.802}
      - {condition: soft, model: bert, metric: accuracy, slice: disagreed, value: 0.577}
      - {condition: soft, model: bert, metric: agreement_gap, slice: all, value: 0.225}
      - {condition: soft, model: bert, metric: accuracy, slice: boundary, value: 0.605}
      - {condition: soft, model: bert, metric: accuracy, slice: "disagreed:hatespeech", value: 0.730}
      - {condition: soft, model: bert, metric: accuracy, slice: "disagreed:offensive", value: 0.462}
      - {condition: soft, model: bert, metric: minority_alignment, slice: disagreed, value: 0.308}
      - {condition: soft, model: bert, metric: error_confidence, slice: boundary, value: 0.648}
      - {condition: annotators, model: bert, metric: accuracy, slice: all, value: 0.688}
      - {condition: annotators, model: bert, metric: accuracy, slice: agreed, value: 0.826}
      - {condition: annotators, model: bert, metric: accuracy, slice: disagreed, value: 0.545}
      - {condition: annotators, model: bert, metric: agreement_gap, slice: all, value: 0.281}
      - {condition: annotators, model: bert, metric: accuracy, slice: boundary, value: 0.553}
      - {condition: annotators, model: bert, metric: accuracy, slice: "disagreed:hatespeech", value: 0.760}
      - {condition: annotators, model: bert, metric: accuracy, slice: "disagreed:offensive", value: 0.245}
      - {condition: annotators, model: bert, metric: minority_alignment, slice: disagreed, value: 0.307}
      - {condition: annotators, model: bert, metric: error_confidence, slice: boundary, value: 0.495}
