"""One search loop, with its samplers, logit processors and reranking. It knows no model."""
