"""Labels from examples and answers, and the model of one log that is fitted to them."""
