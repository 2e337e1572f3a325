"""The OpenAPI document, made from the routes, and the shapes that they read and write."""
