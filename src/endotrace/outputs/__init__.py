"""What a user gets for each segmented clip."""
