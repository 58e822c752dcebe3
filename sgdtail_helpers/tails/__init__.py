"""Exact tails of weighted sums in float64. docs/method.md explains the method."""
