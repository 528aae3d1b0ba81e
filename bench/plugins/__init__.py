"""The interface of a variant, and finding and loading the code behind a name or a file."""
