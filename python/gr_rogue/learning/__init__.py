"""From feature rows to scores: the projection and the SVM, the default model, and the paper's."""
