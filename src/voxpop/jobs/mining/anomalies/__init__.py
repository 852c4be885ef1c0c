"""Players who may be bots or gold farmers, and unusual days."""
