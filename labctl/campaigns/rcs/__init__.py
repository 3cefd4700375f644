"""RCS runs: what a sweep becomes in the store, and campaigns on a network analyser."""
