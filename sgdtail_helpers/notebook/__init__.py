"""What runs inside a notebook: parameters, claims and figures."""
