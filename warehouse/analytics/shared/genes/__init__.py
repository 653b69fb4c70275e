"""Gene models, transcripts and the sequence around a variant."""
