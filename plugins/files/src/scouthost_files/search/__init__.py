"""The task `search`. `walking` and `ripgrep` each find the files to look at, and `searching` looks at them."""
