"""What the finders share that compare a call with its conversation, or with earlier calls."""
