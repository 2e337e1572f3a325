"""The signed account of one proposal."""
