"""An agent in its own process, with a Sayso server behind it."""
