"""The front door: what Python programs, the command line and the app all call."""
