"""The plain C records that say what to compute, and what can be asked of them."""
