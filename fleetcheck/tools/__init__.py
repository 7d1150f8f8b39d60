"""A model's tool calls: the broker vets each one, and the toolkit carries it out."""
