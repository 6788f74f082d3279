"""A small chat model from the Hugging Face hub, fine-tuned on the conversations."""
