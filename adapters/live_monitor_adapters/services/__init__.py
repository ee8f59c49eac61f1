"""The wire protocol of each service that we know."""
