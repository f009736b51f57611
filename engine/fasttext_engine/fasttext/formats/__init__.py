"""Reading and writing model files: .bin, .ftz, .ftx and .vec."""
