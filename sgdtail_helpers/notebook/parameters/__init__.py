"""The parameters cell: parsing and validation."""
