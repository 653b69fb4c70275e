"""Dense and sparse linear algebra."""
