"""What a run trains and is scored on: a world, its tasks, a curriculum and bonuses."""
