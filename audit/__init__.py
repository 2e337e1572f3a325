"""The audit log: recording, masking, the hash chain and its pages."""
