"""Recurrent A2C, its schedules, and the loop that runs it."""
