"""Medication orders, from lists, prescriptions and tables."""
