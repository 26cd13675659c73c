"""Time courses: the type that every analysis takes, and how it is read and written."""
