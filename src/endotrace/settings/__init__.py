"""Typed, validated settings: the one home of every default."""
