"""Executed notebooks, and the verdict that they give."""
