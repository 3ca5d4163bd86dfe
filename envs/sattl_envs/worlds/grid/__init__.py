"""What the paper's grid worlds share: tasks shown as instructions, maps made for them, and a fused engine."""
