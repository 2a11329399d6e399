name: lewidi-csc
title: How sarcastic is a reply, and to whom?
description: >-
  The Conversational Sarcasm Corpus of Learning with Disagreements 2025, on its official split with every item.
  Models learn each annotator's grade from 1 to 6.

objective: annotator_distance

corpus:  # --data is the folder of CSC_train.json, CSC_dev.json and CSC_test.json
  layout: lewidi
  credit: Conversational Sarcasm Corpus, Jang and Frassinelli 2024, MIT licence. The labels are the work of its annotators.
  ordinal: true

text_fields: [context, response]
split: {source: published, copies: keep}
cleaning: light
long_texts: ends
pooling: trained

conditions:
  perspectives: {agreement: any, target: perspectives, loss: ordinal}

budgets:
  quick: [lr, minilm]
  full: [lr, minilm, minilm-l12, roberta, ensemble]

models:
  lr:
    family: lr
    settings: {character_terms: 20000}
    grid: {C: [1, 3]}
  minilm:
    family: encoder
    settings: {checkpoint: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 1e-4, epochs: 3, max_length: 96}
  minilm-l12:
    family: encoder
    settings: {checkpoint: sentence-transformers/all-MiniLM-L12-v2, learning_rate: 1e-4, epochs: 3, max_length: 96}
  roberta:
    family: encoder
    settings: {checkpoint: FacebookAI/roberta-base, learning_rate: 3e-5, epochs: 3, max_length: 96}
  ensemble:
    family: ensemble
    settings: {method: average}

report:
  submission: {corpus: CSC, edition: 2025, leading_zeros: 1}
  paper:
    title: Learning with Disagreements 2025, as reported by its winner (arXiv 2510.07105)
    note: The encoder entry is scored from its published predictions.
    figures:
      - {condition: perspectives, model: the winner (a large language model), metric: annotator_distance, value: 0.156}
      - {condition: perspectives, model: the best other team, metric: annotator_distance, value: 0.172}
      - {condition: perspectives, model: an encoder entry, metric: annotator_distance, value: 0.213}
      - {condition: perspectives, model: an encoder entry, metric: vote_wasserstein, value: 0.803}
