"""A trait's plots, and the models and tables of means that are fitted to them."""
