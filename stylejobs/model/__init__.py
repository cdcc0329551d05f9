"""The encoder, the classifier, its calibration and the model folder."""
