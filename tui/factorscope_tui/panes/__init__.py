"""One file a pane. Panes draw from the state and do not know each other."""
