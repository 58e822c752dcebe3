"""Claims: their comparisons, records, Markdown and verdicts."""
