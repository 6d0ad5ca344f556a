"""The page on which a person traces, reviews and corrects clips, and its server."""
