"""What people and programs read: a module for each answer, none importing another."""
