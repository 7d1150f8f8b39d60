"""The conformance suite: it judges any launcher from the outside."""
