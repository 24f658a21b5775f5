"""The paper's experiments, run again beside the default model and its peers."""
