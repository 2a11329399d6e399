name: lewidi-convabuse
title: Is a user abusing a chatbot?
description: >-
  ConvAbuse of Learning with Disagreements 2023, on its official split with every item. A grade below 0 is
  abusive. Models read four turns, of which the last is judged, and learn each annotator's vote.

objective: vote_cross_entropy

corpus:  # --data is the folder of ConvAbuse_train.json, ConvAbuse_dev.json and ConvAbuse_test.json
  layout: lewidi
  credit: ConvAbuse, Cercas Curry et al. 2021, CC BY 4.0. The labels are the work of its annotators.

text_fields: [prev_agent, prev_user, agent, user]
split: {source: published, copies: keep}
cleaning: light
long_texts: ends
pooling: trained

tasks:
  abuse:
    classes: {not abusive: [0, 1], abusive: [-3, -2, -1]}

conditions:
  perspectives: {task: abuse, agreement: any, target: perspectives}

budgets:
  quick: [lr, minilm]
  full: [lr, minilm, roberta, ensemble]

models:
  lr:
    family: lr
    settings: {character_terms: 20000}
    grid: {C: [3, 10, 30]}
  minilm:
    family: encoder
    settings: {checkpoint: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 1e-4, epochs: 4, max_length: 96}
  roberta:
    family: encoder
    settings: {checkpoint: FacebookAI/roberta-base, learning_rate: 3e-5, epochs: 4, max_length: 96}
  ensemble:
    family: ensemble
    settings: {method: average}

report:
  submission: {corpus: ConvAbuse, edition: 2023}
