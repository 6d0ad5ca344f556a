"""What a lab reports: beats, volumes and the tables of measurements."""
