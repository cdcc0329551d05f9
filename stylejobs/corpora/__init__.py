"""Corpus formats in; documents and texts labelled by author out."""
