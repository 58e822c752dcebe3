"""Figures: style, layout and export."""
