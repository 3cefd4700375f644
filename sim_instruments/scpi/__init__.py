"""IEEE 488.2 and SCPI-99 as an instrument sees them."""
