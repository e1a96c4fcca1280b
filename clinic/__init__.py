"""The application that runs the course: its command, workspaces, checks, grading and site."""
