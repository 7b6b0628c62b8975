"""The display. Only this package uses matplotlib."""
