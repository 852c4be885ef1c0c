"""`mine rules`: frequent itemsets and association rules."""
