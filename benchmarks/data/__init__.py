"""The inputs: how they are generated, which are measured, and the files that they are saved as."""
