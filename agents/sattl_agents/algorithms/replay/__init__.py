"""Q-learning from stored steps, each of which is replayed under several tasks."""
