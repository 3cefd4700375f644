"""From a campaign file to committed points."""
