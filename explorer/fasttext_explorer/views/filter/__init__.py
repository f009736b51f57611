"""The Filter view."""
