"""Linear mixed models by REML. Describe one with `model.Model`, and fit it with `fit.fit_model`."""
