"""The command line: parses, calls the API, prints. Results go to stdout and messages to stderr."""
