"""The parts of scripts/make-core."""
