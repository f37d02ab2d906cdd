COUNTERS = ("reviews", "reported", "cleared", "suspect", "sound", "newcomers", "rated", "stars", "hours", "wording", "length")
