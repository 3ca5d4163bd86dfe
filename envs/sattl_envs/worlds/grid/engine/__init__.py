"""The batched engine that runs every world, without the GIL."""
