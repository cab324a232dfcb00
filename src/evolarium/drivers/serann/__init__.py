"""Evolution of self-replicating neural networks."""
