"""Shows stored results as text, plots and a web page. It fits nothing."""
