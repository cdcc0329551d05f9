"""Recipes, the loss, batching and the training loop. Nothing here needs Ray."""
