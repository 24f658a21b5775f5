"""From feature rows to scores: projection, one-class SVM, cleaning, the attack and the game."""
