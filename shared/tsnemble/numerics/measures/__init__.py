"""What maps show, and how far they agree with each other and with the data."""
