"""One call: its options, checks, overlap, staging and lowering to a back end."""
