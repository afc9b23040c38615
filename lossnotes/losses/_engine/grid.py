"""The logits at which a formula is examined, when algebra cannot answer a question about it."""

import numpy as np

# From −8,000 to 8,000, with neighbours 0.002 apart near zero and 2% apart further out, so that
# z/20 and 20z are seen as well as z is. Zero itself, where thresholds tie, is left out.
GRID = 0.1 * np.sinh(np.linspace(-12, 12, 1200))
