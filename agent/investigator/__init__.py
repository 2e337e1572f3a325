"""The built-in investigator: rules, not a language model. It calls the same tools through the same governor."""
