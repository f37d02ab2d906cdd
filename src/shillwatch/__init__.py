"""Shillwatch finds the fake reviews that a site's own filter misses."""
