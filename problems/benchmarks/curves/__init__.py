"""Problems whose objectives and limits are formulas over what the simulator gives."""
