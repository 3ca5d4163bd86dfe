"""Exact plans, in worlds whose poses can be listed: the baseline of every evaluation."""
