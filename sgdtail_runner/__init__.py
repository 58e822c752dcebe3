"""The `sgdtail` command: it runs the notebooks, checks them and reports on them."""
