"""Monte Carlo for recursion (3): whole runs of SGD, and tails that are exact over the noise."""
