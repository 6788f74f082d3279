"""What is computed from words: vectors, topics, the knowledge graph and TransE."""
