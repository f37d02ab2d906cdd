"""Review texts: their terms, their near-copies and the model that scores them."""
