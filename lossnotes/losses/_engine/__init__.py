"""The formula engine: record a loss, differentiate it, and put numbers into it."""
