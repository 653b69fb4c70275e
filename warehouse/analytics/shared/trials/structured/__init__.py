"""Models with covariance structures, relationships or several traits, which the REML engine fits."""
