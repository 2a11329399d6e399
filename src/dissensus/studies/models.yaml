# The models that every study can name. A study file replaces an entry by defining the same name.
# These need no NLTK data and assume no language, except for minilm, albert and bert, which are English.
budgets:
  quick: [lr, rf, lgbm]
  full: [lr, rf, lgbm, gru, minilm]

models:
  lr:
    family: lr
    settings: {C: 1, class_weight: null, character_terms: 50000}
    grid: {C: [0.1, 0.3, 1, 3, 10], class_weight: [null, balanced]}
    quick:
      grid: {C: [1, 3], class_weight: [null, balanced]}

  rf:
    family: rf
    settings: {n_estimators: 200, min_samples_leaf: 2, class_weight: balanced}
    grid: {n_estimators: [200, 500], min_samples_leaf: [1, 2, 4], class_weight: [null, balanced]}
    quick:
      grid: {min_samples_leaf: [2, 4]}

  lgbm:
    family: lgbm
    settings: {n_estimators: 200, learning_rate: 0.05, num_leaves: 31, class_weight: null}
    grid: {n_estimators: [200, 400], num_leaves: [15, 31, 63], class_weight: [null, balanced]}
    quick:
      grid: {class_weight: [null, balanced]}

  gru:
    family: gru
    settings: {embedding_size: 128, hidden_size: 128, layers: 2, dropout: 0.3, learning_rate: 2e-3, epochs: 8}
    random:
      embedding_size: [64, 128, 256]
      hidden_size: [64, 128, 256]
      layers: [2, 3]
      dropout: {low: 0.1, high: 0.5}
      learning_rate: {low: 5e-4, high: 5e-3, log: true}
    quick:
      trials: 2
      settings: {embedding_size: 64, hidden_size: 64, epochs: 4, patience: 1}
      random:
        embedding_size: [32, 64]
        hidden_size: [48, 64]
        dropout: {low: 0.1, high: 0.5}
        learning_rate: {low: 1e-3, high: 5e-3, log: true}

  minilm:
    family: encoder
    settings: {checkpoint: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 1e-4, epochs: 3, batch_size: 32}
    random: &small-encoder
      learning_rate: {low: 3e-5, high: 2e-4, log: true}
      batch_size: [16, 32, 64]
    quick:
      trials: 1
      settings: {epochs: 2, batch_size: 64, learning_rate: 1.5e-4}

  minilm-multilingual:
    family: encoder
    settings:
      checkpoint: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      learning_rate: 6e-5
      epochs: 3
      batch_size: 32
      frozen_embeddings: true
    random: *small-encoder
    quick:
      trials: 1
      settings: {epochs: 2}

  albert:
    family: encoder
    settings: {checkpoint: albert/albert-base-v2, learning_rate: 2e-5, epochs: 3, batch_size: 32}
    random: &base-encoder
      learning_rate: {low: 1e-5, high: 5e-5, log: true}
      epochs: [2, 3, 4]
      batch_size: [16, 32]
    quick: {trials: 1}

  bert:
    family: encoder
    settings: {checkpoint: google-bert/bert-base-uncased, learning_rate: 2e-5, epochs: 3, batch_size: 32}
    random: *base-encoder
    quick: {trials: 1}

  # Of all the models that are tuned for the condition.
  ensemble:
    family: ensemble
    grid: {method: [stack, average], class_weight: [null, balanced]}

  cascade:
    family: cascade
    members: [lgbm, minilm]
