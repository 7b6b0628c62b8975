"""Whatever needs the model: curves, pairs, local effects, H² and comparisons."""
