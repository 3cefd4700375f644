"""The NRBO-XGBoost predictor of Qf."""
