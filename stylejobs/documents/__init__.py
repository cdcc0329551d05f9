"""Files as people write them: their paragraphs, and which of those are prose."""
