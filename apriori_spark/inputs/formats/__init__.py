"""The formats. Each opens files or a frame as a `Table`."""
