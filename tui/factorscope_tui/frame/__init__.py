"""The parts of the app that surround the panes: key handling, frame pacing, copying and saving."""
