"""`graph`: export the links as data, as a diagram or as a web page."""
