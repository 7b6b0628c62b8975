"""Whatever needs the model: curves, pairs, screening, local effects, H² and comparisons."""
