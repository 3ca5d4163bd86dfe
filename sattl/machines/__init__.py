"""Machines follow a task step by step and pay its rewards. Monitors run them, singly or in batches."""
