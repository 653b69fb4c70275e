"""Shows stored results as text and plots. It fits nothing."""
