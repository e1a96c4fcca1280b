"""What only the lessons use, in a folder for each part: checks, figures and planted faults."""
