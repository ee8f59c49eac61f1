"""Live streams that are only listened to: reading each transport, and laying its audio on the probe's clock."""
