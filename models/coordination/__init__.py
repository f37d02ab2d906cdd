"""Reviews whose overlap is too unlikely for this site, found without any report."""
