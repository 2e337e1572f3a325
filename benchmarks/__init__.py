"""Measurements of the product. Each module runs with `python -m benchmarks.NAME`."""
