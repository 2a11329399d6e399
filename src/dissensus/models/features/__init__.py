"""Texts and metadata become numbers. All that is learnt here is learnt from training items."""
