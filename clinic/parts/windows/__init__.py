"""Windows: lessons 06 and 07."""
