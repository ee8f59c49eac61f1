"""Match what a system said to the sentences of its source, and give each sentence its lag."""
