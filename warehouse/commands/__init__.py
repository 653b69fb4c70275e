"""The work of the commands that keep a warehouse current, shared by the API and the command line."""
