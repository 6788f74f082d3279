"""Trains, evaluates and exports reply models."""
