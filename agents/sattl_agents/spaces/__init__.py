"""What an agent sees and does: how a world's observations and its task become the rows that a network reads."""
