"""The finders that come with Sayso. Each module here has one function, `find`, and is known by its module's name."""
