"""What labctl keeps: the database, artefacts and the model registry."""
