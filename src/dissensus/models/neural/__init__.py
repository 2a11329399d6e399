"""The one torch training path that every neural family uses."""

import os

# oneDNN keeps a compiled kernel and its scratch memory for each tensor shape. Batches vary in shape, so
# its default of 1,024 entries grows to several GB. It reads these when it first runs.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
os.environ.setdefault("LRU_CACHE_CAPACITY", "256")
