"""What is kept on disk: models, runs, searches, the user's own ratings, and exports."""
