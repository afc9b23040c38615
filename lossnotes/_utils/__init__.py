"""What the rest of the package stands on: checks on input, and small numerical tools."""
