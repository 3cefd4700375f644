"""The web page, as plain files with no build step."""
