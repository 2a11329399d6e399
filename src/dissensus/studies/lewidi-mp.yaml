name: lewidi-mp
title: Is a reply ironic, and to whom?
description: >-
  MultiPICo of Learning with Disagreements 2025, in nine languages, on its official split with every item.
  Models learn each annotator's vote.

objective: annotator_error

corpus:  # --data is the folder of MP_train.json, MP_dev.json and MP_test.json
  layout: lewidi
  credit: MultiPICo, Casola et al. 2024, CC BY 4.0. The labels are the work of its annotators.

text_fields: [post, reply]
split: {source: published, copies: keep}
cleaning: light
long_texts: ends
pooling: trained

conditions:
  perspectives: {agreement: any, target: perspectives}

budgets:
  quick: [lr, minilm]
  full: [lr, minilm, ensemble]

models:
  lr:
    family: lr
    settings: {character_terms: 50000}
    grid: {C: [0.3, 1]}
  minilm:
    family: encoder
    settings:
      checkpoint: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      learning_rate: 6e-5
      epochs: 2
      max_length: 96
      frozen_embeddings: true
  ensemble:
    family: ensemble
    settings: {method: average}

report:
  submission: {corpus: MP, edition: 2025}
  paper:
    title: Learning with Disagreements 2025, as reported by its winner (arXiv 2510.07105)
    note: The encoder entry is scored from its published predictions.
    figures:
      - {condition: perspectives, model: the winner (a large language model), metric: annotator_error, value: 0.289}
      - {condition: perspectives, model: the best other team, metric: annotator_error, value: 0.300}
      - {condition: perspectives, model: an encoder entry, metric: annotator_error, value: 0.311}
      - {condition: perspectives, model: an encoder entry, metric: vote_manhattan, value: 0.439}
