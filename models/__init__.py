"""The detector: events, graph state, features, learners and the sweep."""
