"""The calls and the model object that Python users hold."""
