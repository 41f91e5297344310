"""From a table in any form to its cells, and from cells to labels and numbers."""
