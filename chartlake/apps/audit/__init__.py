"""Reads and verifies the audit trail, which landings write."""
