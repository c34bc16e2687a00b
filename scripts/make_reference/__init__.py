"""The parts of scripts/make-reference."""
