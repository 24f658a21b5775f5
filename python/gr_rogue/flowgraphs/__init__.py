"""The flowgraphs behind the commands."""
