"""The graph runtime: state, builder, executor and savers."""
