"""From reports to models: samples, River regressions, calibration and versions."""
