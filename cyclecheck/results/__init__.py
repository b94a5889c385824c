"""The one result model, its identity, and its stored form."""
