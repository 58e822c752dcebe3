"""The number of steps that the mean model needs."""
