"""What the keys do: the actions that change the state, and the background work behind them."""
