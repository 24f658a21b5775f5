"""The paper's model, its attack and its game, and the adversaries that it leaves to future work."""
