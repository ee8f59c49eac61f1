"""What the user sees. Text from a system or a user is only ever shown as text."""
