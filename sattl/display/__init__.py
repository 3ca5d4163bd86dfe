"""Pictures, tables and progress for people. It knows nothing of the logic, so any layer can show itself by it."""
