"""Session and Sweep, and the sampler behind them."""
