"""From a table of data to the number of steps that its regression needs."""
