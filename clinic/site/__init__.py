"""The course as a static website."""
