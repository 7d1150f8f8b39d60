"""Results: their model, the verdict, and each format that they are written in."""
