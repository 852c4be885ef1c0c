"""`news`: jumps in prices."""
