"""Finding notebooks, resolving their parameters, and executing them."""
