"""Splits, the pairing rule, and bundles of texts with their pairs."""
