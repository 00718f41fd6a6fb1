"""What runs in a worker. A task sets up, times its work with `clock()`, and returns an answer to check."""
