"""Scoring a whole collection, but for the Ray Data job that runs it."""
