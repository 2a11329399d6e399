# Written by: dissensus init labeled_data.csv --text tweet --counts hate_speech,offensive_language,neither --name davidson
# The credit and the papers' way of reading texts are added, and the hints are removed.
name: davidson
cleaning: social
long_texts: start
pooling: first

corpus:
  path: labeled_data.csv
  layout: counts
  text: tweet
  counts: [hate_speech, offensive_language, neither]
  credit: Davidson et al. 2017, MIT licence. The labels are the work of its annotators.

split: {source: stratified, shares: [0.6, 0.2, 0.2], by: text}  # train, validation, test

conditions:
  # 24,723 items: more than half of the votes are for one class
  majority: {agreement: majority}
  # 17,482 items: two votes or more, all alike
  pure: {agreement: unanimous}
  # as 'majority', but trained on the vote shares
  soft: {agreement: majority, target: soft}
