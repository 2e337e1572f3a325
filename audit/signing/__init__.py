"""The keys that sign checkpoints and receipts, and the signed format."""
