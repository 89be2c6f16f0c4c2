"""Risk notes: a model's opinion of each gated call, for its reviewers."""
