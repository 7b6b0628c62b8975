"""Questions asked of a result, one to a file."""
