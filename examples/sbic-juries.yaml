# dissensus run examples/sbic-juries.yaml --data SBFv2.dev.csv
name: sbic-juries
title: Does it matter who sits on the jury?
description: >-
  A network learns one head per annotator of the Social Bias Frames corpus. Juries of different annotators then
  answer through the same network.

cleaning: social
long_texts: start
pooling: first

corpus:
  layout: long
  credit: Social Bias Frames v2, Sap et al. 2020, CC BY 4.0. The labels are the work of its annotators.
  text: post
  annotator: WorkerId
  label: offensiveYN

tasks:
  offence:
    classes: {inoffensive: [0], offensive: [0.5, 1]}

conditions:
  hard: {task: offence}
  annotators: {task: offence, target: annotators, min_annotator_items: 30}

juries:
  women: {attribute: annotatorGender, weights: {woman: 1}}
  men: {attribute: annotatorGender, weights: {man: 1}}
  liberal: {attribute: annotatorPolitics, weights: {liberal: 1}}
  conservative: {attribute: annotatorPolitics, weights: {cons: 1, mod-cons: 1}}

budgets:
  quick: [lr, minilm]
  full: [lr, minilm, bert]
