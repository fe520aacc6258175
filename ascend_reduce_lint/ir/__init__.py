"""A kernel as a graph of typed values, and the tracer that builds it."""
