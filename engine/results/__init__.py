"""What a finished study knows, and what differs between two."""
