"""What is done with the sweeps of RCS runs."""
