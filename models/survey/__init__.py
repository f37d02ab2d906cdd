"""Estimates the filter's blind spots: where it stays silent although behaviour says that there are
fakes. This is learning from positives whose selection depends on their attributes, as in Bekker,
Robberechts and Davis, ECML 2019."""
