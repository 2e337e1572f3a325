"""What monitors send, read into one shape. One module a format."""
