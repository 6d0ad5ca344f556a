"""The scores behind the quality flags."""
