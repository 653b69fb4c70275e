"""The inputs, options, models and stored results of genome scans."""
