"""Minecraft and MiniGrid as a source. Nothing outside this folder knows of tiles, views or the engine."""
