"""The app and the command line. They draw and print; the engine computes."""
