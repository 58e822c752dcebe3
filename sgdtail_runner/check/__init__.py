"""The committed artifacts: checking and refreshing them."""
