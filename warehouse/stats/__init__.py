"""Numerical methods: arrays in, arrays or a frozen result out. No SQL, files or printing."""
