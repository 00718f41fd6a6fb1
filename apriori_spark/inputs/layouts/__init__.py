"""The four layouts. Each is a plain value that turns the rows of any format into baskets."""
