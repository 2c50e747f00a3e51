"""What every model builds on: its settings, the trainer interface, autotuning and the public `Model`."""
