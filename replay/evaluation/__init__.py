"""The published methods and the detector's own sweep, compared on a labelled dump."""
