"""Estimates of more data than memory holds."""
