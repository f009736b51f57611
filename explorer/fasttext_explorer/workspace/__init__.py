"""What the app has open: data, runs and models, and what all views look at. No widgets."""
