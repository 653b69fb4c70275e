"""What each command does. The command line and the Python API both call these modules."""
