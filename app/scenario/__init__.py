"""What a user asks for, checked. Light to import."""
