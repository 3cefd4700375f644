"""SAR numerics: radar profile, scenes, echo synthesis, chirp scaling and interference waveforms."""
