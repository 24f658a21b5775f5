"""Text as people write and save it: units, delimited text, tables and logs."""
