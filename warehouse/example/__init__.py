"""The built-in example: a simulated cassava-like panel, and the simulator that made it."""
