"""What users ask for, each written once: submit, train, predict, export, report."""
