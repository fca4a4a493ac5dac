"""The pages about failures, patterns, events and signatures, and the queries behind them."""
